// Keeps a page of the status site up to date in place, and says so when it cannot.
"use strict";
(() => {
  const page = document.getElementById("page");
  if (!page.dataset.every) return;
  // A server that is silent for this long is called stale, and after the longer time asked anew.
  const PATIENCE_MS = 8000, GIVE_UP_MS = 30000, TYPING_MS = 200;
  const NO_ANSWER = "The server does not answer. This page keeps trying.";
  const byId = (id) => document.getElementById(id);
  let title = document.title, receivedMs = Date.now(), shownUrl = location.search;
  let lost = false, request = null, next = null, typing = null, searching = false;

  // As `span` in sla_text.py.
  function span(seconds) {
    for (const [unit, length] of [["d", 86400], ["h", 3600], ["min", 60]]) {
      if (seconds >= 2 * length) return `${Math.floor(seconds / length)} ${unit}`;
    }
    return `${Math.round(Math.max(0, seconds))} s`;
  }

  function showAge() {
    const problem = lost ? NO_ANSWER : page.dataset.problem;
    const known = page.dataset.age !== undefined;
    const age = span(Number(page.dataset.age) + (Date.now() - receivedMs) / 1000);
    document.body.classList.toggle("stale", Boolean(problem));
    byId("stale").hidden = !problem;
    write(byId("age"), known ? `This data is ${age} old.` : "There is no data yet.");
    write(byId("problem"), problem || "");
    const warning = `STALE${known ? `, ${age} old` : ""} · ${page.dataset.subject} · navmetrics`;
    document.title = problem ? warning : title;
  }

  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  // Only the letters that differ are replaced, so a selection around them stays.
  function mergeText(node, text) {
    const old = node.data, most = Math.min(old.length, text.length);
    let head = 0, tail = 0;
    while (head < most && old[head] === text[head]) head++;
    while (tail < most - head && old[old.length - 1 - tail] === text[text.length - 1 - tail]) tail++;
    node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
  }

  // A node is known by its id or key, or else by its place among its like.
  function keyed(parent) {
    const nodes = new Map(), counts = {};
    for (const node of parent.childNodes) {
      const own = node.id || node.dataset?.key;
      const place = own ? `#${own}` : (counts[node.nodeName] = (counts[node.nodeName] || 0) + 1);
      nodes.set(`${node.nodeName} ${place}`, node);
    }
    return nodes;
  }

  // A node that is moved loses its scroll and focus. These are the most elements that can stay.
  function inOrder(old, wanted) {
    const places = new Map([...old.keys()].map((key, place) => [key, place])), chains = [];
    for (const key of wanted.keys()) {
      const node = old.get(key), place = places.get(key);
      if (node?.nodeType !== Node.ELEMENT_NODE) continue;
      let length = chains.length;
      while (length && chains[length - 1].place > place) length--;
      chains[length] = { node, place, before: chains[length - 1] };
    }
    const found = new Set();
    for (let link = chains.at(-1); link; link = link.before) found.add(link.node);
    return found;
  }

  // The row that has to move may be the one with the focus or the selection.
  function keepingUse(change) {
    const focused = document.activeElement, selection = getSelection();
    const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
    change();
    if (focused?.isConnected && document.activeElement !== focused) focused.focus({ preventScroll: true });
    const moved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
    if (isCollapsed || !moved || !anchorNode.isConnected || !focusNode.isConnected) return;
    const end = (node, offset) => [node, Math.min(offset, node.length ?? node.childNodes.length)];
    selection.setBaseAndExtent(...end(anchorNode, anchorOffset), ...end(focusNode, focusOffset));
  }

  function merge(node, fresh) {
    if (node.nodeType !== Node.ELEMENT_NODE) {
      if (node.data !== fresh.data) mergeText(node, fresh.data);
      return;
    }
    if (node.id === "stale" || node.localName === "noscript") return;
    for (const { name } of [...node.attributes]) {
      if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    const old = keyed(node), wanted = keyed(fresh), staying = inOrder(old, wanted);
    for (const [key, child] of old) if (!wanted.has(key)) child.remove();
    let place = node.firstChild;
    for (const [key, model] of wanted) {
      const child = old.get(key) || model;
      if (child !== model) merge(child, model);
      if (child === place || staying.has(child)) place = child.nextSibling;
      else node.insertBefore(child, place);
    }
  }

  // `chosen` is set when the address did not come from the form, which must then follow it.
  function show(fresh, chosen) {
    keepingUse(() => merge(page, fresh.getElementById("page")));
    [title, receivedMs] = [fresh.title, Date.now()];
    if (chosen) byId("filters")?.reset();
    if (shownUrl !== location.search && byId("robots-frame")) byId("robots-frame").scrollTop = 0;
    shownUrl = location.search;
  }

  async function update(chosen = false) {
    clearTimeout(next);
    request?.abort();
    const own = (request = new AbortController());
    const timers = [
      setTimeout(() => { lost = true; showAge(); }, PATIENCE_MS),
      setTimeout(() => own.abort(), GIVE_UP_MS),
    ];
    try {
      const reply = await fetch(location.href, { signal: own.signal });
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
      const ours = fresh.getElementById("page");
      // What was waited for may be another kind of page, with its own script.
      const waited = reply.status === 200 && page.dataset.status !== "200";
      if (waited || (ours && !ours.dataset.every)) return location.reload();
      lost = !ours;  // such as a proxy's own page of error
      if (ours) show(fresh, chosen);
    } catch {
      if (request === own) lost = true;
    } finally {
      timers.forEach(clearTimeout);
    }
    if (request !== own) return;
    request = null;
    document.body.removeAttribute("aria-busy");
    showAge();
    next = setTimeout(() => update(chosen && lost), 1000 * page.dataset.every);
  }

  function go(url, { chosen = false, replace = false } = {}) {
    if (url.href !== location.href) history[replace ? "replaceState" : "pushState"](null, "", url);
    document.body.setAttribute("aria-busy", "true");
    return update(chosen);
  }

  // All the letters of one search are one step back.
  function filter(typed) {
    clearTimeout(typing);
    const url = new URL(location.pathname, location.href);
    url.search = new URLSearchParams([...new FormData(byId("filters"))].filter(([, text]) => text));
    go(url, { replace: typed && searching });
    searching = typed;
  }

  page.addEventListener("input", ({ target }) => {
    if (target.form?.id !== "filters") return;
    clearTimeout(typing);
    if (target.type === "search") typing = setTimeout(() => filter(true), TYPING_MS);
    else filter(false);
  });
  page.addEventListener("submit", (event) => {
    if (event.target.id !== "filters") return;
    event.preventDefault();
    filter(true);
  });
  // Links within the list of robots change it in place, so that the reader stays where they are.
  page.addEventListener("click", (event) => {
    const link = event.target.closest("#fleet a");
    const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!link || modified || link.pathname !== location.pathname) return;
    event.preventDefault();
    searching = false;
    if (link.id === "clear") byId("search").focus();
    go(new URL(link.href), { chosen: true });
  });
  addEventListener("popstate", () => {
    searching = false;
    if (shownUrl !== location.search) update(true);
  });
  // A tab that slept or was left may be far behind.
  addEventListener("pageshow", (event) => event.persisted && update(true));
  document.addEventListener("visibilitychange", () => document.hidden || request || update());
  setInterval(showAge, 1000);
  next = setTimeout(update, 1000 * page.dataset.every);
})();
