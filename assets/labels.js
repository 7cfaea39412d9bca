// Plotly measures each label as it places it, which is most of the time that a forest plot takes.
// On screen the plain ones are written straight into its drawing instead. Exports are drawn by Plotly alone.
(function () {
  const SVG = "http://www.w3.org/2000/svg";
  const PLAIN_KEYS = new Set("text x y xref yref xanchor yanchor showarrow xshift yshift font name captureevents".split(" "));
  const PLAIN_TEXT = /^(?:<b>([^<]*)<\/b>|([^<]*))$/;
  const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };
  // Plotly's text anchor, and the padding that it leaves on that side.
  const SIDES = { left: ["start", 2], center: ["middle", 0], right: ["end", -2] };
  const BASELINE_EM = 0.35;

  // A reference is "x", "y", "y2" and so on.
  const axisOf = (layout, reference) => ({ domain: [0, 1], ...layout[`${reference[0]}axis${reference.slice(1)}`] });

  // From 0 to 1 across the plot's frame, or NaN if Plotly has a say in where that is.
  function share(layout, reference, value) {
    if (reference === "paper") return value;
    const { range, domain } = axisOf(layout, reference);
    const along = range ? (value - range[0]) / (range[1] - range[0]) : NaN;
    return along >= 0 && along <= 1 ? domain[0] + along * (domain[1] - domain[0]) : NaN;
  }

  const isPlain = (label, layout) =>
    Object.keys(label).every((key) => PLAIN_KEYS.has(key)) &&
    label.showarrow === false &&
    label.yanchor === "middle" &&
    PLAIN_TEXT.test(label.text) &&
    !isNaN(share(layout, label.xref, label.x) + share(layout, label.yref, label.y));

  function cellLabels({ mode, hoverinfo, textposition, x, y, text, textfont }) {
    if (mode !== "text" || hoverinfo !== "skip" || textposition || !Array.isArray(textfont?.color)) return [];
    const centred = { xref: "x", yref: "y", xanchor: "center", yanchor: "middle", showarrow: false };
    return text.map((words, i) => ({ ...centred, text: words, x: x[i], y: y[i], font: { ...textfont, color: textfont.color[i] } }));
  }

  // The names along an untitled axis, at its left or upright under it, at the distances that Plotly keeps.
  function tickLabels(layout, letter) {
    const { tickvals, ticktext, ticks, showline, tickangle = 0, ticklen = 5, tickfont, title, side } = layout[`${letter}axis`] ?? {};
    const isUsual = ticktext && ticks === "outside" && showline && !title?.text && !side;
    if (!isUsual || tickangle !== (letter === "x" ? -90 : 0)) return [];
    const font = { size: layout.font.size, ...tickfont };
    const at = (value) =>
      letter === "x"
        ? { x: value, y: 0, xref: "x", yref: "paper", xshift: 1 + 0.15 * font.size - ticklen, yshift: 1 - 0.7 * font.size, textangle: -90 }
        : { x: 0, y: value, xref: "paper", yref: "y", xshift: 1 - ticklen - 0.2 * font.size };
    return ticktext.map((text, i) => ({ text, font, xanchor: "right", yanchor: "middle", showarrow: false, ...at(tickvals[i]) }));
  }

  // The figure for Plotly to draw, and the labels that were taken out of it.
  function split({ data, layout }) {
    const all = layout.annotations ?? [];
    const labels = all.filter((label) => isPlain(label, layout));
    const traces = data.filter((trace) => {
      const cells = cellLabels(trace);
      const taken = cells.length && cells.every((cell) => isPlain(cell, layout));
      if (taken) labels.push(...cells);
      return !taken;
    });
    const rest = { ...layout, annotations: all.filter((label) => !isPlain(label, layout)) };
    for (const letter of "xy") {
      const names = tickLabels(layout, letter);
      if (!names.length || !names.every(({ textangle, ...name }) => isPlain(name, layout))) continue;
      labels.push(...names);
      rest[`${letter}axis`] = { ...layout[`${letter}axis`], showticklabels: false };
    }
    return { data: traces, layout: rest, labels };
  }

  function write(plot, layout, labels) {
    const { l, r, t, b } = layout.margin;
    const group = document.createElementNS(SVG, "g");
    group.classList.add("labels");
    Object.assign(group.style, { font: `${layout.font.size}px ${layout.font.family}`, fill: layout.font.color });
    for (const { text, x, y, xref, yref, xanchor, xshift = 0, yshift = 0, font = {}, name, captureevents, textangle } of labels) {
      if (!text) continue;
      const [[anchor, padding], [, bold, regular]] = [SIDES[xanchor], text.match(PLAIN_TEXT)];
      const element = group.appendChild(document.createElementNS(SVG, "text"));
      const middle = t + (1 - share(layout, yref, y)) * (layout.height - t - b) - yshift;
      const across = l + share(layout, xref, x) * (layout.width - l - r) + xshift;
      element.setAttribute("x", across + padding);
      if (textangle) element.setAttribute("transform", `rotate(${textangle},${across},${middle})`);
      element.setAttribute("y", middle + BASELINE_EM * (font.size ?? layout.font.size));
      element.setAttribute("text-anchor", anchor);
      if (bold) element.setAttribute("font-weight", "bold");
      if (font.size) element.setAttribute("font-size", font.size);
      if (font.color) element.setAttribute("fill", font.color);
      if (name && captureevents) element.dataset.href = name;
      element.textContent = (bold ?? regular).replace(/&(lt|gt|amp);/g, (entity) => ENTITIES[entity]);
    }
    plot.querySelector(".labels")?.remove();
    plot.querySelector(".infolayer").append(group);
  }

  window.figureLabels = { axisOf, share, split, write };
})();
