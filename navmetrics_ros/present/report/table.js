"use strict";
(() => {
  const PAGE = 20;
  const all = JSON.parse(document.getElementById("run-data").textContent);
  const table = document.getElementById("run-table");
  const heads = [...table.tHead.rows[0].cells];
  const [filter, position, back, forward] = ["filter", "position", "back", "forward"].map((id) =>
    document.getElementById(id),
  );
  const collator = new Intl.Collator(undefined, { numeric: true });
  const blank = heads.map((_, column) => all.every((row) => row[column] === null));
  heads.forEach((head, column) => (head.hidden = blank[column]));
  let rows = all;
  let first = 0;

  function text(row, column) {
    const value = row[column];
    const { digits, kind } = heads[column].dataset;
    if (value === null) return "–";
    if (kind === "cost") return row.at(-1);
    if (digits === undefined) return value;
    const tiny = value > 0 && value < 10 ** (1 - digits) && digits > 0;
    const form = tiny
      ? { maximumSignificantDigits: 2 }
      : { minimumFractionDigits: +digits, maximumFractionDigits: +digits };
    return value.toLocaleString("en-US", form);
  }

  function show() {
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of rows.slice(first, first + PAGE)) {
      const line = body.insertRow();
      heads.forEach((head, column) => {
        if (blank[column]) return;
        const cell = line.insertCell();
        const span = cell.appendChild(document.createElement("span"));
        cell.className = head.className;
        span.textContent = text(row, column);
        if (head.dataset.kind === "outcome") span.className = `tag ${row[column]}`;
      });
    }
    const last = Math.min(first + PAGE, rows.length);
    const [from, to, of] = [first + 1, last, rows.length].map((n) => n.toLocaleString("en-US"));
    position.textContent = rows.length ? `${from}–${to} of ${of}` : "No run fits";
    back.disabled = first === 0;
    forward.disabled = last === rows.length;
  }

  function select() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (row, word) =>
      row.slice(0, -1).some((cell) => typeof cell === "string" && cell.toLowerCase().includes(word));
    rows = all.filter((row) => words.every((word) => fits(row, word)));
    first = 0;
    show();
  }

  heads.forEach((head, column) =>
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      all.sort(({ [column]: a }, { [column]: b }) => {
        // Unknown is neither small nor large, so it goes last both ways.
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
      });
      select();
    }),
  );
  filter.addEventListener("input", select);
  back.addEventListener("click", () => ((first -= PAGE), show()));
  forward.addEventListener("click", () => ((first += PAGE), show()));
  show();
})();
