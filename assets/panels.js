// Fetches each panel as its page is asked for, when a parameter that it names changes, and while it waits for a result.
// As Dash callbacks, a page's panels cost the browser more time than all of its figures.
(function () {
  const RETRY_MS = 3000;
  const LANES = 2;
  const TURN_MS = 500;
  const NO_ANSWER = {
    namespace: "dash_html_components",
    type: "P",
    props: { className: "notice", children: "Prognomap does not answer. If it is running, reload the page." },
  };
  const ours = window.dash_clientside.prognomap;
  const PAGES = JSON.parse(document.documentElement.dataset.panels);
  let panels = [];
  let shown = {};

  // A form's field keeps what was typed for as long as the server sends it the same, for the same thing.
  const fields = new Map();
  function withTypedText(_, props) {
    if (!props?.persistence) return props;
    const sent = JSON.stringify([props.persistence, props.value]);
    if (fields.get(props.id)?.sent !== sent) fields.set(props.id, { sent, value: props.value });
    return { ...props, persistence: false, value: fields.get(props.id).value };
  }
  document.addEventListener("input", ({ target }) => fields.has(target.id) && (fields.get(target.id).value = target.value));

  function ownSearch({ params }) {
    const current = new URLSearchParams(location.search);
    return String(new URLSearchParams(params.map((name) => [name, current.get(name) ?? ""])));
  }

  function stop(panel) {
    panel.asking?.abort();
    clearTimeout(panel.timer);
  }

  // A few at a time, so that the top of a page comes first, and the page itself finds a free connection.
  // A slow answer gives up its lane.
  const turns = [];
  let freeLanes = LANES;
  async function inTurn(ask) {
    if (freeLanes) freeLanes--;
    else await new Promise((resume) => turns.push(resume));
    const answer = ask();
    const patience = new Promise((expire) => setTimeout(expire, TURN_MS));
    Promise.race([answer, patience]).finally(() => (turns.length ? turns.shift()() : freeLanes++));
    return answer;
  }

  async function answerFor({ name, path, search, drawn, typing }, polled, signal) {
    const body = new URLSearchParams({ path, search, drawn, typing: typing ? "yes" : "", polled: polled ? "yes" : "" });
    const response = await fetch(ours.prefixed(`/panels/${name}`), { method: "POST", body, signal });
    if (!response.ok) throw new Error(response.statusText);
    return JSON.parse(await response.text(), withTypedText);
  }

  // An answer can arrive before its page, and must not go under the heading of the one before.
  function show({ name, path }, parts) {
    if (path !== shown.path) return;
    for (const [part, children] of Object.entries(parts)) {
      const id = `${name}-${part}`;
      if (children || shown.filled[id]) window.dash_clientside.set_props(id, { children });
      shown.filled[id] = Boolean(children);
    }
  }

  async function draw(panel, polled = false) {
    stop(panel);
    const { signal } = (panel.asking = new AbortController());
    const body = () => document.getElementById(`${panel.name}-body`);
    if (!polled) body()?.setAttribute("aria-busy", "true");
    // Old numbers must not stay under new controls.
    const failed = () => ({ parts: { body: NO_ANSWER, progress: null }, drawn: "", pause: RETRY_MS });
    const ask = () => answerFor(panel, polled, signal).catch(failed);
    // A poll lets the panels that are not drawn yet go first, and then needs no lane.
    const { parts, drawn, pause } = await (polled ? inTurn(() => {}).then(ask) : inTurn(ask));
    if (signal.aborted) return;
    show(panel, parts);
    body()?.removeAttribute("aria-busy");
    Object.assign(panel, { drawn, parts: { ...panel.parts, ...parts } });
    if (pause) panel.timer = setTimeout(draw, pause, panel, true);
  }

  function panelsAt(path) {
    const [first, ...subject] = path.replace(/^\/+|\/+$/g, "").split("/");
    const named = PAGES[`/${first}${subject.length ? "/" : ""}`] ?? {};
    return Object.entries(named).map(([name, params]) => ({ name, params, path, drawn: "", parts: {} }));
  }

  function followAddress() {
    const path = ours.ownPath();
    const isNew = path !== panels[0]?.path;
    if (isNew) {
      panels.forEach(stop);
      panels = panelsAt(path);
    }
    for (const panel of panels) {
      const search = ownSearch(panel);
      if (search !== panel.search) draw(Object.assign(panel, { search, typing: !isNew && ours.isTyping() }));
    }
  }
  window.addEventListener("popstate", followAddress);
  followAddress();

  ours.refreshPanels = () => panels.forEach((panel) => draw(panel, true));
  // The last page must not stay under the next one's address, where its controls would change nothing.
  let pageTimer;
  ours.afterCallback = ({ output }, { error }) => {
    if (!error || !output.includes("shown-page.data") || shown.path === ours.ownPath()) return;
    shown = {};
    window.dash_clientside.set_props("page", { children: NO_ANSWER });
    clearTimeout(pageTimer);
    pageTimer = setTimeout(() => window.dash_clientside.set_props("path", { data: ours.ownPath() }), RETRY_MS);
  };
  ours.showPage = ({ title, path, found }) => {
    clearTimeout(pageTimer);
    document.title = title && title !== "Prognomap" ? `${title} · Prognomap` : "Prognomap";
    shown = { path: found && path, filled: {} };
    for (const panel of panels) {
      if (found) show(panel, panel.parts);
      else if (panel.path === path) stop(panel);
    }
  };
})();
