// The table of runs. Its filters, order and page are a query string, which links.js keeps in the URL.
function runTable(packedRows, onChange) {
  const [PAGE, PRINTED, MOST_TAG_VALUES] = [20, 1000, 200];
  const NUMBER = /^#?\d{1,7}$/;
  const [table, form, position, filtered, back, forward, clear] =
    ["run-table", "filters", "position", "filtered", "back", "forward", "clear"].map((id) => document.getElementById(id));
  const heads = [...table.tHead.rows[0].cells];
  const columnOf = (name) => heads.findIndex((head) => head.dataset.name === name);
  const selects = [...form.querySelectorAll("select")];
  const collator = new Intl.Collator("en", { numeric: true });
  const count = (n) => n.toLocaleString("en-US");
  const named = ["side", "outcome", "robot", "label", "scenario"].map((name) => [name, columnOf(name)]);

  const seen = new Set();
  const all = packedRows.map(([cells, id, failed, job, event, tags, places, text, bill], index) => {
    const values = Object.fromEntries(named.map(([name, column]) => [name, cells[column] === null ? [] : [cells[column]]]));
    const [number, side = ""] = [cells[0], values.side[0]];
    if (failed) values.outcome.push("failed");
    values.event = event;
    values.job = job ? [job] : [];
    values.tag = Object.entries(tags).map((pair) => pair.join("="));
    values.place = places.map((place) => side + place);
    const link = new URLSearchParams(side ? { run: id, side } : { run: id });
    if (seen.has(`${link}`)) link.set("number", number);
    seen.add(`${link}`);
    const ownId = id.replace(/~[0-9a-f]{20}$/, ""); // as a table spelt it, before it was made unique
    return { index, cells, id, ownId, number, side, values, tags, text, bill, link: `#${link}` };
  });
  heads.forEach((head, column) => (head.hidden = all.every(({ cells }) => cells[column] === null)));

  for (const select of selects.filter(({ name }) => name !== "place")) {
    const values = [...new Set(all.flatMap((row) => row.values[select.name]))].sort(collator.compare);
    // A file's column of measurements is no tag to choose from.
    const perTag = new Map();
    const tagOf = (value) => value.split("=")[0];
    if (select.name === "tag") values.forEach((value) => perTag.set(tagOf(value), (perTag.get(tagOf(value)) ?? 0) + 1));
    for (const value of values.filter((one) => !(perTag.get(tagOf(one)) > MOST_TAG_VALUES))) {
      select.add(new Option(["event", "outcome"].includes(select.name) ? value.replaceAll("_", " ") : value, value));
    }
  }

  // A row answers to each of its names, alone or as in `robot=r1`.
  function namesOf(row) {
    const { tag, place, ...others } = row.values;
    const pairs = Object.entries(others).flatMap(([name, values]) => values.map((value) => [name, value]));
    pairs.push(...Object.entries(row.tags), ["id", row.id], ["id", row.ownId], ["id", row.cells.at(-1)]);
    pairs.push(...row.values.event.map((kind) => ["event", kind.replaceAll("_", " ")]));
    return new Set(pairs.flatMap(([name, value]) => [value, `${name}=${value}`]).map((text) => text.toLowerCase()));
  }
  const answersTo = (row, term) => (row.names ??= namesOf(row)).has(term);
  const isName = (term) => term === "failed" || all.some((row) => answersTo(row, term));

  // The words, with those that together are a name, such as `north hall`, kept together.
  function termsOf(typed) {
    const words = typed.toLowerCase().replace(/\s*=\s*/g, "=").split(/\s+/).filter(Boolean);
    const terms = [];
    while (words.length) {
      let length = Math.min(words.length, 12);
      while (length > 1 && !isName(words.slice(0, length).join(" "))) length--;
      terms.push(words.splice(0, length).join(" "));
    }
    return terms.filter((term, i) => term !== "run" || !NUMBER.test(terms[i + 1] ?? ""));
  }

  // A number is a run's, and a name is exact. Only what is neither is looked for inside the text.
  function search(typed) {
    const loose = [];
    const tests = termsOf(typed).map((term) => {
      if (NUMBER.test(term)) {
        const numbered = (row) => row.number === +term.replace("#", "");
        return all.some(numbered) ? numbered : (row) => row.ownId === term;
      }
      if (term.includes("=") || isName(term)) return (row) => answersTo(row, term);
      loose.push(term);
      const started = columnOf("started");
      return (row) => [row.text, row.id, row.cells[started], ...Object.values(row.values).flat()].join("\n").toLowerCase().includes(term);
    });
    return { fits: (row) => tests.every((test) => test(row)), loose };
  }

  let state = new URLSearchParams();
  let rows = [];
  let printing = false;

  function cellText(row, column) {
    const value = row.cells[column];
    const { digits, name } = heads[column].dataset;
    if (value === null) return "–";
    if (name === "bill") return row.bill;
    if (digits === undefined) return value;
    if (name === "run") return `${value}`;
    const tiny = value > 0 && value < 10 ** (1 - digits) && digits > 1;
    const format = tiny ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: +digits, maximumFractionDigits: +digits };
    return value.toLocaleString("en-US", format);
  }

  function show() {
    const page = Math.max(1, Math.min(parseInt(state.get("page")) || 1, Math.ceil(rows.length / PAGE)));
    const first = printing ? 0 : (page - 1) * PAGE;
    const shown = rows.slice(first, first + (printing ? PRINTED : PAGE));
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of shown) {
      const line = body.insertRow();
      heads.forEach((head, column) => {
        if (head.hidden) return;
        const cell = line.insertCell();
        const content = cell.appendChild(document.createElement(column ? "span" : "a"));
        cell.className = head.className;
        cell.dataset.name = head.dataset.name;
        content.textContent = cellText(row, column);
        content.className = head.dataset.name === "outcome" ? `tag ${row.cells[column]}` : "name";
        if (!column) content.href = row.link;
      });
    }
    const last = first + shown.length;
    position.textContent = rows.length ? `${count(first + 1)}–${count(last)} of ${count(rows.length)}` : "No run fits";
    if (printing && last < rows.length) position.append("; the rest are not printed");
    for (const [button, to, off] of [[back, page - 1, !first], [forward, page + 1, last === rows.length]]) {
      if (off && document.activeElement === button) (button === back ? forward : back).focus();
      button.disabled = off;
      button.onclick = () => change({ page: to });
    }
  }

  function select() {
    const { fits, loose } = search(state.get("q") ?? "");
    const chosen = selects.map(({ name }) => [name, state.get(name)]).filter(([, value]) => value);
    rows = all.filter((row) => chosen.every(([name, value]) => row.values[name].includes(value)) && fits(row));
    const [column, sign] = [Math.max(0, columnOf(state.get("sort"))), state.has("down") ? -1 : 1];
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (a, b) => {
      // Unknown is neither small nor large, so it goes last both ways.
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
    };
    rows.sort((a, b) => order(a.cells[column], b.cells[column]) || a.number - b.number || a.side.localeCompare(b.side));
    const words = [...chosen.map((pair) => pair.join(" ")), state.get("q")?.trim() && `“${state.get("q").trim()}”`].filter(Boolean);
    filtered.textContent = words.length ? `, for ${words.join(", ")}` : "";
    if (loose.length && rows.length) filtered.append(`. No name is exactly “${loose.join("” or “")}”, so these runs only mention it`);
    clear.disabled = !words.length;
    show();
  }

  function change(values) {
    state.delete("page");
    for (const [name, value] of Object.entries(values)) value ? state.set(name, value) : state.delete(name);
    select();
    onChange(`${state}`);
  }

  function restore(query) {
    state = new URLSearchParams(query);
    form.elements.q.value = state.get("q") ?? "";
    for (const select of selects) {
      const value = state.get(select.name) ?? "";
      if (![...select.options].some((option) => option.value === value)) select.add(new Option(value));
      select.value = value;
      select.hidden = select.length < (["event", "tag", "place"].includes(select.name) || value ? 2 : 3);
    }
    select();
  }

  for (const head of heads) {
    head.onclick = () => change({ sort: head.dataset.name, down: head.getAttribute("aria-sort") === "ascending" && "1" });
  }
  form.oninput = ({ target }) => change({ [target.name]: target.value });
  form.onsubmit = (event) => event.preventDefault();
  clear.onclick = () => {
    change(Object.fromEntries(["q", ...selects.map(({ name }) => name)].map((name) => [name, ""])));
    restore(state);
    form.elements.q.focus();
  };
  const showAll = (on) => {
    printing = on;
    show();
  };
  restore("");
  return { all, restore, showAll, listed: () => rows, query: () => `${state}` };
}
