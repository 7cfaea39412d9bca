// Plotly builds and styles each mark by itself, which is most of the time that curves and grids take.
// On screen it draws one mark of such a trace, whose outline we then extend to all. Exports are drawn by Plotly alone.
(function () {
  const MIN_POINTS = 20;
  // Plotly's outlines, from a marker's centre and radius.
  const SYMBOLS = {
    circle: (x, y, r) => `M${x + r},${y}a${r},${r} 0 1,1 ${-2 * r},0a${r},${r} 0 1,1 ${2 * r},0Z`,
    "line-ns": (x, y, r) => `M${x},${y + 1.4 * r}v${-2.8 * r}`,
  };

  const { axisOf, share } = window.figureLabels;

  // Each point in pixels from its subplot's corner, with null for a gap; or nothing if Plotly has a say in where.
  function places(layout, { x, y, xaxis = "x", yaxis = "y" }) {
    const [across, up, { l, r, t, b }] = [axisOf(layout, xaxis), axisOf(layout, yaxis), layout.margin];
    if ([across, up].some(({ type = "linear" }) => type !== "linear")) return false;
    const place = (i) => [
      (share(layout, xaxis, x[i]) - across.domain[0]) * (layout.width - l - r),
      (up.domain[1] - share(layout, yaxis, y[i])) * (layout.height - t - b),
    ];
    const points = x.map((_, i) => (x[i] === null || y[i] === null ? null : place(i)));
    return points.some(Boolean) && !points.flat().some(Number.isNaN) && points;
  }

  // Where marks overlap, one path looks like many only if it has a single opaque colour.
  const isUniform = ({ color, size, symbol = "circle", line, ...more }) =>
    symbol in SYMBOLS && Number.isFinite(size) && !(color && line) && /^#\w{6}$/.test(color ?? line?.color) && !Object.keys(more).length;

  // Every point still answers to the pointer.
  function markers(trace, points) {
    const { symbol = "circle", size } = trace.marker;
    const outline = points.map((point) => (point ? SYMBOLS[symbol](...point, size / 2) : "")).join("");
    return { reduced: { marker: { ...trace.marker, maxdisplayed: 1 } }, selector: ".point", outline };
  }

  function pieces({ x, y, fill, line }, points) {
    const outline = points.map((point, i) => (point ? `${points[i - 1] ? "L" : "M"}${point}` : "")).join("");
    const end = x.indexOf(null);
    const reduced = { x: x.slice(0, end), y: y.slice(0, end), line: { ...line, simplify: false } };
    return { reduced, selector: fill ? ".js-fill" : ".js-line", outline };
  }

  function wayToJoin({ type, mode, x, marker, fill, hoverinfo, line, error_x, error_y }) {
    if (type !== "scatter" || error_x || error_y || !(x?.length >= MIN_POINTS)) return null;
    if (mode === "markers") return marker && !fill && isUniform(marker) ? markers : null;
    const isPlain = fill ? fill === "toself" && mode === "none" : mode === "lines" && !line?.shape && !line?.dash;
    return isPlain && hoverinfo === "skip" && x.indexOf(null) > 1 ? pieces : null;
  }

  // The traces for Plotly to draw, and the outlines that complete them.
  function split(data, layout) {
    const outlines = [];
    const traces = data.map((trace, number) => {
      const join = wayToJoin(trace);
      const points = join && places(layout, trace);
      if (!points) return trace;
      const { reduced, selector, outline } = join(trace, points);
      outlines.push({ selector: `.scatterlayer .tracejoined${number} ${selector}`, outline });
      return { ...trace, ...reduced, uid: `joined${number}` };
    });
    return { traces, outlines };
  }

  function write(plot, outlines) {
    for (const { selector, outline } of outlines) {
      const path = plot.querySelector(selector);
      path.setAttribute("d", outline);
      path.removeAttribute("transform");
    }
  }

  window.figureMarks = { split, write };
})();
