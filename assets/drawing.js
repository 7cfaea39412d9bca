// Figures, tables and words arrive as text in an attribute. As Dash components, they take several times as long to draw.
(function () {
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false };
  const FILLED = "[data-figure], [data-markup]";
  const waiting = new Set();
  const filled = new WeakMap();
  let frame;

  function distanceFromScreen(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.max(0, top - innerHeight, -bottom);
  }

  // One figure a frame, the nearest first, so that what is on screen never waits for the rest.
  function drawNext() {
    frame = null;
    for (const host of waiting) if (!host.clientWidth) waiting.delete(host);
    if (!waiting.size) return;
    frame = requestAnimationFrame(drawNext);
    if (!window.Plotly) return;
    const host = [...waiting].reduce((a, b) => (distanceFromScreen(b) < distanceFromScreen(a) ? b : a));
    waiting.delete(host);
    draw(host);
  }

  function draw(host) {
    const { data, layout, labels } = window.figureLabels.split(JSON.parse(host.dataset.figure));
    layout.width = host.clientWidth;
    const { traces, outlines } = window.figureMarks.split(data, layout);
    const plot = host.firstChild ?? host.appendChild(document.createElement("div"));
    const complete = () => window.figureMarks.write(plot, outlines);
    plot.removeAllListeners?.("plotly_afterplot");
    // Plotly's thousands of changes are no news to us.
    additions.disconnect();
    try {
      window.Plotly.react(plot, traces, layout, CONFIG);
      window.figureLabels.write(plot, layout, labels);
    } finally {
      watch();
    }
    complete();
    plot.on("plotly_afterplot", complete);
  }

  function queue(host) {
    waiting.add(host);
    frame ??= requestAnimationFrame(drawNext);
  }

  const widths = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (!target.isConnected) widths.unobserve(target);
      else if (target.firstChild?.layout?.width !== target.clientWidth) queue(target);
    }
  });

  // In a new browser Plotly takes a second to start, so the first words are shown before it.
  function startPlotly() {
    const link = document.getElementById("plotly");
    link?.removeAttribute("id");
    if (link) document.head.append(Object.assign(document.createElement("script"), { src: link.href }));
  }

  const foldName = (fold) => (fold.closest("tr") ?? fold.firstChild).textContent;

  function fill(host) {
    const source = host.dataset.figure ?? host.dataset.markup;
    const before = filled.get(host);
    if (before?.source === source) return;
    requestAnimationFrame(startPlotly);
    const opened = [...host.querySelectorAll("details[open]")].map(foldName);
    // An old figure goes at once, so that it can never be exported as the new one. The server has escaped the markup.
    if (host.dataset.figure && host.firstChild) window.Plotly.purge(host.firstChild);
    if (source !== undefined) host.innerHTML = host.dataset.markup ?? "";
    else before.nodes.forEach((node) => node.remove()); // React has taken the element for something else
    filled.set(host, { source, nodes: [...host.childNodes] });
    host.querySelectorAll("details").forEach((fold) => (fold.open ||= opened.includes(foldName(fold))));
    if (host.dataset.figure) {
      widths.observe(host);
      queue(host);
    }
  }

  const fillWithin = (element) => element.querySelectorAll(FILLED).forEach(fill);
  function follow({ target, type }) {
    if (type === "attributes") fill(target);
    else if (!target.closest(FILLED)) fillWithin(target);
  }
  const additions = new MutationObserver((changes) => changes.forEach(follow));
  const WATCHED = { childList: true, subtree: true, attributeFilter: ["data-figure", "data-markup"] };
  const watch = () => additions.observe(document.documentElement, WATCHED);
  watch();
  fillWithin(document);
})();
