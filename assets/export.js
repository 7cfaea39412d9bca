// Exports are made from the figure on screen: SVG and PNG here, and PDF from that SVG on the server.
(function () {
  const SCREEN_DPI = 96;
  const PRINT_DPI = 300;
  // A PNG "pHYs" chunk that declares 11,811 pixels a metre (300 dpi), with its checksum.
  const RESOLUTION_CHUNK = Uint8Array.from(
    "00000009 70485973 00002e23 00002e23 01 78a53f76".replaceAll(" ", "").match(/../g),
    (byte) => parseInt(byte, 16),
  );
  const PNG_HEADER_BYTES = 33;

  function render(figure, options) {
    const graph = figure.querySelector(".js-plotly-plot");
    const { width, height } = graph.querySelector(".main-svg").getBoundingClientRect();
    return window.Plotly.toImage(graph, { width, height, imageDataOnly: true, ...options });
  }

  const makers = {
    svg: async (figure) => new Blob([await render(figure, { format: "svg" })], { type: "image/svg+xml" }),
    async png(figure) {
      const encoded = await render(figure, { format: "png", scale: PRINT_DPI / SCREEN_DPI });
      const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
      const parts = [bytes.subarray(0, PNG_HEADER_BYTES), RESOLUTION_CHUNK, bytes.subarray(PNG_HEADER_BYTES)];
      return new Blob(parts, { type: "image/png" });
    },
    async pdf(figure) {
      const response = await fetch("/export/pdf", { method: "POST", body: await makers.svg(figure) });
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      return response.blob();
    },
    async methods(figure) {
      const paragraph = figure.querySelector(".methods-paragraph");
      paragraph.hidden = false;
      return new Blob([`${paragraph.textContent}\n`], { type: "text/plain" });
    },
  };

  document.addEventListener("click", async ({ target }) => {
    const format = target.dataset?.export;
    if (!format) return;
    const figure = target.closest("figure");
    const status = figure.querySelector(".export-status");
    try {
      status.textContent = "Preparing…";
      const link = document.createElement("a");
      link.href = URL.createObjectURL(await makers[format](figure));
      link.download = figure.dataset.filename + (format === "methods" ? "-methods.txt" : `.${format}`);
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      status.textContent = "";
    } catch (error) {
      status.textContent = `The export failed: ${error.message}.`;
    }
  });
})();
