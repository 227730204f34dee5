// Boxes, clicks and brush strokes, by mouse or touch. The server plays the list of actions: see edits.py.
(() => {
  const COLOURS = { box: "#f0e442", keep: "#56b4e9", drop: "#e69f00", paint: "#56b4e9", erase: "#e69f00" };
  const surface = () => document.querySelector(".se-surface"); // looked up each time, as the server redraws it
  let kept = { file: null, actions: [] };
  let drawing = null;

  // The tab remembers its photo and edits, so that a reload loses neither.
  function publish() {
    se2net.stores.edits(kept.actions.length ? JSON.stringify({ photo: kept.file.path, actions: kept.actions }) : "");
    if (!navigator.cookieEnabled) return; // such a browser refuses storage too
    sessionStorage.setItem("se2net", JSON.stringify(kept));
  }

  function extend(event) {
    const { x, y } = se2net.shareOf(surface(), event);
    // A brush needs no more than a few points to its width, and the server limits their number.
    const [lastX, lastY] = drawing.points.at(-1) ?? [Infinity, Infinity];
    const moved = Math.hypot(x - lastX, ((y - lastY) * surface().clientHeight) / surface().clientWidth);
    if (drawing.tool !== "box" && moved < drawing.radius / 4) return;
    drawing.points.push([+x.toFixed(4), +y.toFixed(4)]);
    if (drawing.tool === "box") drawing.points.splice(1, drawing.points.length - 2);

    const canvas = surface().querySelector("canvas");
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight];
    const pen = Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
    const points = drawing.points.map(([x, y]) => [x * canvas.width, y * canvas.height]);
    const [first, last] = [points[0], points.at(-1)];
    pen.strokeStyle = COLOURS[drawing.tool];
    pen.lineWidth = ["paint", "erase"].includes(drawing.tool) ? 2 * drawing.radius * canvas.width : 3;
    if (drawing.tool === "box") pen.rect(...first, last[0] - first[0], last[1] - first[1]);
    else for (const point of [first, ...points]) pen.lineTo(point[0], point[1] + 0.01);
    pen.stroke();
  }

  document.addEventListener("pointerdown", (event) => {
    if (!event.target.closest(".se-surface") || !event.isPrimary || event.button) return;
    event.preventDefault();
    drawing = { tool: surface().dataset.tool, radius: +surface().dataset.radius, points: [] };
    extend(event);
  });
  document.addEventListener("pointermove", (event) => drawing && event.isPrimary && surface() && extend(event));
  document.addEventListener("pointercancel", () => (drawing = null));
  document.addEventListener("pointerup", () => {
    if (!drawing) return;
    kept.actions.push(drawing);
    drawing = null;
    publish();
  });

  Object.assign(se2net, {
    undo() {
      kept.actions.pop();
      publish();
    },
    clearEdits() {
      kept.actions = [];
      publish();
    },
    // Says whether a photo has just gone, as against the first one arriving.
    photoChanged(file) {
      if (file?.path === kept.file?.path) return false;
      const had = Boolean(kept.file);
      kept = { file, actions: [] };
      publish();
      return had;
    },
    lastPhoto() {
      kept = (navigator.cookieEnabled && JSON.parse(sessionStorage.getItem("se2net"))) || kept;
      if (kept.actions.length) publish();
      return kept.file;
    },
  });
})();
