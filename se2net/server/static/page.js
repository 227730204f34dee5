// What the panels do in the browser alone: hide when stale, wipe, open large, magnify, and save a file.
window.se2net = (() => {
  const stale = document.head.appendChild(document.createElement("style"));
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  const stores = {}; // by name, a function that sets a hidden control
  const downloads = {}; // by button, how many are being made
  let photo = "";
  let model = null;
  let otherModel = null;
  let spot = null; // where the person last pointed the detail stage's magnifier, on this photo
  let room = 0; // in pixels a side, for that magnifier
  let aimed = null; // where the person last pointed the edge-guided magnifier, on this photo
  let refocus = false; // the keyboard is moving the detail stage's magnifier

  // Whatever order answers arrive in, a panel is visible only beside the photo and model that it was made from.
  function hideStale() {
    let other = `.se-panel:not([data-photo="${CSS.escape(photo)}"])`;
    if (model) other = `:is(${other}, .se-panel[data-model]:not([data-model="${CSS.escape(model)}"]))`;
    if (otherModel) other = `:is(${other}, .se-compared:not([data-other="${CSS.escape(otherModel)}"]))`;
    stale.textContent = `${other} > * { visibility: hidden } ${other}:not(:empty)::after { content: "Working…" }`;
  }

  // The photo is read from the page, since Gradio's change event comes a frame after the new photo is drawn.
  function followPhoto() {
    const shown = document.querySelector("#photo img");
    const path = shown?.src.startsWith("data:") ? photo : decodeURIComponent(shown?.src.split("/file=")[1] ?? "");
    if (path !== photo) {
      [photo, aimed, spot] = [path, null, null];
      for (const host of all(".se-host")) host.style.removeProperty("--at");
      hideStale();
      se2net.followEditor?.();
    }
    // Most browsers cannot show HEIC or TIFF, so such a photo borrows the preview that the server made.
    const preview = document.querySelector(`#result [data-photo="${CSS.escape(photo)}"] .se-left`);
    if (preview && shown?.complete && !shown.naturalWidth && shown.src !== preview.src) shown.src = preview.src;
  }

  function aim(element) {
    return (element.matches(".se-lens") ? aimed : spot) ?? { x: +element.dataset.x, y: +element.dataset.y };
  }

  // A redrawn panel gets back its wipe's position, its magnifier's, and the keyboard's focus.
  function restore() {
    followPhoto();
    document.getElementById("back")?.toggleAttribute("hidden", !se2net.isReviewing());
    for (const example of all("#examples img[alt='']")) example.alt = example.src.split("/").pop();
    for (const slider of all(".se-wipe input")) {
      slider.value = parseFloat(slider.closest(".se-host").style.getPropertyValue("--at") || 50);
    }
    for (const lens of all(".se-lens")) {
      for (const [axis, share] of Object.entries(aim(lens))) {
        lens.closest(".se-host").style.setProperty(`--${axis}`, share);
      }
    }
    const width = Math.min(document.querySelector(".se-actual")?.clientWidth || room, 300);
    if (width !== room) stores.loupe(`${(room = width)}`);
    if (refocus && document.activeElement === document.body) document.querySelector(".se-spot")?.focus();
  }

  function magnify(button, { x, y }) {
    if (button.matches(".se-spot")) {
      // The frame stops at the photo's sides, and the next key must move it from there.
      const [frame, whole] = [button.lastChild, button.firstChild].map((part) => part.getBoundingClientRect());
      const within = (share, half) => Math.min(Math.max(share, half), 1 - half);
      spot = { x: within(x, frame.width / whole.width / 2), y: within(y, frame.height / whole.height / 2) };
      stores.spot(JSON.stringify({ photo, points: [[x, y]] }));
    } else {
      aimed = { x: clamp(x), y: clamp(y) };
      restore();
    }
  }

  function open(image) {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.className = "se-large";
    dialog.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    const textContent = image.alt.replace(" at 100%", ", enlarged");
    dialog.append(image.cloneNode(), Object.assign(document.createElement("p"), { textContent }));
    dialog.append(Object.assign(document.createElement("button"), { textContent: "Close" }));
    dialog.onclick = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    dialog.showModal();
  }

  function shareOf(element, event) {
    const box = element.getBoundingClientRect();
    return { x: clamp((event.clientX - box.x) / box.width), y: clamp((event.clientY - box.y) / box.height) };
  }

  document.addEventListener("input", ({ target }) => {
    if (target.matches(".se-wipe input")) target.closest(".se-host").style.setProperty("--at", `${target.value}%`);
  });

  document.addEventListener("click", (event) => {
    refocus = false;
    const button = event.target.closest(".se-open, .se-actual, .se-aim, .se-spot");
    if (!button) return;
    const byKey = !event.detail;
    if (byKey || button.matches(".se-open, .se-actual")) open(button.firstChild);
    else magnify(button, shareOf(button.firstChild, event));
  });

  document.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    // A key may come just as the panel is redrawn, before its magnifier has the focus again.
    const target = (refocus && event.target === document.body && document.querySelector(".se-spot")) || event.target;
    refocus = Boolean(move) && target.matches(".se-spot");
    if (!move || !target.matches(".se-aim, .se-spot")) return;
    event.preventDefault();
    const { x, y } = aim(target.closest(".se-lens, .se-spot"));
    magnify(target, { x: x + move[0] / 40, y: y + move[1] / 40 });
  });

  document.addEventListener("error", restore, true);
  window.addEventListener("resize", restore);
  new MutationObserver(restore).observe(document.documentElement, {
    subtree: true,
    childList: true,
    attributeFilter: ["src"],
  });

  return {
    stores,
    photo: () => photo,
    connect: (name, set) => (stores[name] = set),
    modelChanged(name) {
      model = name;
      hideStale();
    },
    otherChanged(name) {
      otherModel = name;
      hideStale();
    },
    showResult() {
      document.getElementById("result").scrollIntoView({ block: "nearest", behavior: "smooth" });
    },
    busy(name, change) {
      downloads[name] = (downloads[name] ?? 0) + change;
      document.getElementById(`save-${name}`).setAttribute("aria-busy", downloads[name] > 0);
    },
    save(file) {
      Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click();
    },
  };
})();
