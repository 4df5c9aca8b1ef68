// What the URL says is what the page shows: `#run=ID`, `#runs?QUERY` or a section.
(() => {
  const data = JSON.parse(document.getElementById("run-data").textContent);
  const [report, page, body, close, previous, next] =
    ["report", "run", "run-body", "close-run", "previous-run", "next-run"].map((id) => document.getElementById(id));
  const tableLink = (query) => (query ? `#runs?${query}` : "#runs");
  const table = runTable(data.rows, (query) => history.replaceState({ query }, "", tableLink(query)));
  const title = document.title;
  let [lastY, lastLink] = [0, null];
  let stepping = false;
  let left = null; // where the reader was, while a run is open

  async function viewOf({ index }) {
    const bytes = Uint8Array.from(atob(data.batches[Math.floor(index / data.batchSize)]), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return (await new Response(stream).json())[index % data.batchSize];
  }

  // By its id, by its table's own, or by the start that `navmetrics explain` prints.
  function find(asked) {
    const [id, side, number] = ["run", "side", "number"].map((name) => asked.get(name));
    const rows = table.all.filter((row) => (!side || row.side === side) && (!number || row.number === +number));
    const begun = rows.filter((row) => row.ownId === id || (id.length >= 8 && /^[0-9a-f-]{32,}$/.test(row.id) && row.id.startsWith(id)));
    return rows.find((row) => row.id === id) ?? (new Set(begun.map((row) => row.id)).size === 1 ? begun[0] : null);
  }

  async function openRun(hash) {
    const asked = new URLSearchParams(hash.slice(1));
    const row = find(asked);
    const html = row && (await viewOf(row));
    if (location.hash !== hash) return;
    [report.hidden, page.hidden] = [true, false];
    body.innerHTML = html ?? '<h2 tabindex="-1">This report does not hold that run</h2><p></p>';
    if (row) drawRunView(body.firstElementChild, data.maps);
    else body.lastChild.textContent = `It lists no run “${asked.get("run")}”. If the source has it, navmetrics explain tells what happened in it.`;
    const heading = body.querySelector("h2");
    document.title = `${heading.firstChild.textContent.trim()} · ${title}`;
    const at = table.listed().indexOf(row);
    for (const [link, other] of [[previous, table.listed()[at - 1]], [next, at >= 0 && table.listed()[at + 1]]]) {
      link.hidden = !other;
      link.href = other?.link ?? "#runs";
    }
    close.href = tableLink(table.query());
    if (!document.activeElement.matches("#previous-run:not([hidden]), #next-run:not([hidden])")) heading.focus({ preventScroll: true });
    page.scrollIntoView();
  }

  // Each entry of the history keeps the table's state. A new one that names none takes it along.
  function followTable() {
    const [id, named] = location.hash.slice(1).split(/\?(.*)/);
    const query = (id === "runs" ? named : undefined) ?? history.state?.query ?? table.query();
    if (query !== table.query()) table.restore(query);
    history.replaceState({ query }, "", id === "runs" ? tableLink(query) : undefined);
  }

  function follow(event) {
    followTable();
    const { hash } = location;
    if (hash.startsWith("#run=")) {
      if (event && page.hidden) left = { hash: new URL(event.oldURL).hash, y: lastY, link: lastLink };
      else if (!stepping) left = null;
      stepping = false;
      return void openRun(hash);
    }
    const [wasOpen, came] = [!page.hidden, left];
    [report.hidden, page.hidden, left, document.title] = [false, true, null, title];
    body.replaceChildren();
    const [id, query = ""] = hash.slice(1).split(/\?(.*)/);
    if (came?.hash === hash) {
      came.link?.focus({ preventScroll: true });
      scrollTo(0, came.y);
    } else if (query || wasOpen) {
      const section = document.getElementById(id);
      section?.setAttribute("tabindex", -1);
      section?.focus({ preventScroll: true });
      section?.scrollIntoView();
    }
  }

  report.addEventListener("click", ({ target }) => ([lastY, lastLink] = [scrollY, target.closest("a")]));
  // Stepping through runs leaves one entry in the history, so that Back returns to the report.
  previous.onclick = next.onclick = (event) => {
    event.preventDefault();
    stepping = true;
    location.replace(event.currentTarget.href);
  };
  close.onclick = (event) => {
    if (!left) return;
    event.preventDefault();
    history.back();
  };
  addEventListener("keydown", ({ key }) => key === "Escape" && !page.hidden && close.click());
  addEventListener("hashchange", follow);

  // Paper can be neither paged through nor unfolded.
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details:not([open])")];
    folded.forEach((details) => (details.open = true));
    table.showAll(true);
  });
  addEventListener("afterprint", () => {
    folded.forEach((details) => (details.open = false));
    table.showAll(false);
  });
  addEventListener("DOMContentLoaded", () => follow());
})();
