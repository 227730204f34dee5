// The picture that the tools work on. Leaflet zooms and pans it; its map is the photo, and its zoom 0 is 100%.
// The server's pictures arrive in the result's panel, as .se-editing. The map outlives each redrawing of that.
se2net.startEditor = (element) => {
  const COLOURS = { box: "#f0e442", paint: "#56b4e9", erase: "#e69f00" };
  const SIGNS = { include: "+", keep: "+", exclude: "−", drop: "−" };
  const LEAST_RADIUS = 1; // pixels of the photo
  const still = { zoomAnimation: false, fadeAnimation: false, inertia: false, bounceAtZoomLimits: false };
  const options = { crs: L.CRS.Simple, zoomSnap: 0, maxZoom: 3, maxBoundsViscosity: 1, attributionControl: false };
  const map = L.map(element, { ...still, ...options, doubleClickZoom: false, boxZoom: false, wheelPxPerZoomLevel: 120 });
  map.setView([0, 0], 0);
  const [pictures, marks, pending] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
  const cursor = L.circle([0, 0], { radius: 1, className: "se-cursor", interactive: false }).addTo(map);
  const pointers = new Set();
  let shown = {}; // the data of the last .se-editing
  let drawing = null;
  let moving = false; // Space is held

  const tool = () => document.querySelector("#tool input:checked")?.value;
  const isBrush = () => ["paint", "erase"].includes(tool());
  const scale = () => 2 ** map.getZoom();
  const toMap = ([x, y]) => [-y * shown.height, x * shown.width];
  const toShares = ({ lat, lng }) => [lng / shown.width, -lat / shown.height].map((share) => +share.toFixed(6));
  const whole = () => L.latLngBounds([[0, 0], [1, 1]].map(toMap));
  // The brush's width is set on the screen, so zooming in makes it finer.
  const radius = () => Math.max(document.querySelector("#brush input[type=range]")?.value / 2 / scale(), LEAST_RADIUS);

  const zoomButton = Object.assign(L.DomUtil.create("button", "se-zoom"), { title: "Zoom to 100%, or to fit" });
  Object.assign(L.control({ position: "topright" }), { onAdd: () => zoomButton }).addTo(map);
  L.DomEvent.disableClickPropagation(zoomButton);
  zoomButton.onclick = () => (map.getZoom() ? map.setZoom(0) : map.fitBounds(whole()));

  function fit() {
    map.invalidateSize({ pan: false });
    const { x, y } = map.getSize();
    const zoom = Math.min(Math.log2(Math.min(x / shown.width, y / shown.height)), options.maxZoom);
    map.options.minZoom = Math.min(zoom, 0);
    map.setMaxBounds(null).setView(whole().getCenter(), zoom, { reset: true }).setMaxBounds(whole().pad(0.05));
  }

  // Ask the server for what is in view, at the screen's resolution or the photo's, whichever is lower.
  function askForView() {
    if (!shown.width) return;
    const bounds = map.getBounds();
    const points = [bounds.getNorthWest(), bounds.getSouthEast()].map(toShares);
    const wanted = scale() * devicePixelRatio;
    zoomButton.textContent = `${Math.round(scale() * 100)}%`;
    element.classList.toggle("se-enlarged", scale() > 1.5);
    const enough = map.getZoom() < 0 && wanted <= shown.scale;
    se2net.stores.view(enough ? "" : JSON.stringify({ photo: shown.photo, points, scale: wanted }));
  }

  function followServer() {
    const source = document.querySelector("#result .se-editing");
    const editing = tool() && tool() !== "none" && !document.querySelector("#result .se-right");
    const wasHidden = element.hidden;
    element.hidden = !editing || (source?.dataset.photo ?? shown.photo) !== se2net.photo();
    if (wasHidden && !element.hidden) document.getElementById("workspace").scrollIntoView(); // with the tools below it
    map.dragging[tool() in SIGNS || moving ? "enable" : "disable"]();
    element.dataset.pointer = moving ? "hand" : isBrush() ? "brush" : "cross";
    if (element.hidden || !source || source.dataset.drawn === shown.drawn) return;
    const isNew = source.dataset.photo !== shown.photo;
    shown = { ...source.dataset };
    const old = pictures.getLayers();
    const loads = [...source.children].map((image) => {
      const bounds = JSON.parse(image.dataset.corners).map(toMap);
      return L.imageOverlay(image.src, bounds, { alt: image.alt }).addTo(pictures).getElement().decode();
    });
    // The old pictures stay until the new ones can be drawn, or the editor would blink.
    Promise.allSettled(loads).then(() => {
      for (const layer of old) pictures.removeLayer(layer);
      if (!drawing && +shown.edits === se2net.actions().length) pending.clearLayers();
    });
    if (isNew) fit();
    se2net.showMarks();
  }

  se2net.showMarks = () => {
    marks.clearLayers();
    for (const { tool, points } of shown.width ? se2net.actions() : []) {
      if (tool === "box") {
        marks.clearLayers(); // a new box starts afresh
        L.rectangle(points.map(toMap), { color: COLOURS.box, weight: 2, fill: false }).addTo(marks);
      } else if (tool in SIGNS) {
        const icon = L.divIcon({ html: SIGNS[tool], className: "se-mark", iconSize: [18, 18] });
        L.marker(toMap(points[0]), { icon, interactive: false, keyboard: false }).addTo(marks);
      }
    }
  };

  function extend(event) {
    const place = map.mouseEventToLatLng(event);
    const { action, shape, last } = drawing;
    if (action.tool === "box") {
      action.points = [action.points[0] ?? toShares(place), toShares(place)];
      shape.setBounds(action.points.map(toMap));
    } else if (!last || map.distance(place, last) > Math.max(radius() / 4, 2 / scale())) {
      drawing.last = place; // a brush needs only a few points to its width, and the server limits their number
      action.points.push(toShares(place));
      shape.setLatLngs([L.latLng(toMap(action.points[0])), ...action.points.map(toMap)]);
    }
  }

  function abandon() {
    if (drawing) pending.removeLayer(drawing.shape);
    drawing = null;
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.add(event.pointerId);
    if (pointers.size > 1) return abandon(); // a second finger makes it a pinch
    if (event.button || moving || !(tool() in COLOURS) || event.target.closest(".leaflet-control")) return;
    const style = { color: COLOURS[tool()], fill: false, opacity: 0.7, weight: isBrush() ? 2 * radius() * scale() : 2 };
    const shape = (isBrush() ? L.polyline([], style) : L.rectangle(whole(), style)).addTo(pending);
    drawing = { action: { tool: tool(), radius: isBrush() ? radius() / shown.width : 0, points: [] }, shape };
    extend(event);
  });
  document.addEventListener("pointermove", (event) => {
    if (drawing) extend(event);
    if (!element.hidden && isBrush()) cursor.setLatLng(map.mouseEventToLatLng(event)).setRadius(radius());
  });
  document.addEventListener("pointercancel", abandon);
  document.addEventListener("pointerup", () => {
    const action = drawing?.action;
    const [from, to] = action?.tool === "box" ? action.points.map((point) => map.project(toMap(point))) : [];
    if (from && Math.min(Math.abs(to.x - from.x), Math.abs(to.y - from.y)) < 4) return abandon(); // a slip of the hand
    drawing = null;
    if (action) se2net.addEdit(action);
  });
  map.on("click", ({ latlng }) => {
    if (tool() in SIGNS && !moving && whole().contains(latlng)) {
      se2net.addEdit({ tool: tool(), radius: 0, points: [toShares(latlng)] });
    }
  });
  map.on("moveend", askForView);
  map.on("zoom", () => isBrush() && cursor.setRadius(radius()));

  for (const type of ["keydown", "keyup"]) {
    document.addEventListener(type, (event) => {
      if (element.hidden || event.target.matches("input[type=text], input[type=number], textarea")) return;
      if (event.key === "z" && (event.ctrlKey || event.metaKey) && type === "keydown") se2net.undo();
      if (event.key !== " " || !(moving || element.matches(":hover"))) return;
      event.preventDefault();
      moving = type === "keydown";
      followServer();
    });
  }
  document.addEventListener("change", followServer);
  new MutationObserver(followServer).observe(document.getElementById("result"), {
    subtree: true,
    childList: true,
    attributes: true,
  });
  new ResizeObserver(() => element.clientWidth && map.invalidateSize()).observe(element);
  se2net.followEditor = followServer;
};
