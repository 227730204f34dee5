// What the panels do in the browser alone: hide when stale, wipe, open large, magnify, and save a file.
window.se2net = (() => {
  const stale = document.head.appendChild(document.createElement("style"));
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  let photo = "";
  let aimed = null; // where the person last pointed the magnifier, on this photo

  // Whatever order answers arrive in, a panel is visible only beside the photo that it was made from.
  function followPhoto() {
    const shown = document.querySelector("#photo img");
    if (!shown?.src.startsWith("data:")) {
      const path = decodeURIComponent(shown?.src.split("/file=")[1] ?? "");
      if (path !== photo) {
        [photo, aimed] = [path, null];
        const other = `.se-panel:not([data-photo="${CSS.escape(photo)}"])`;
        stale.textContent = `${other} > * { visibility: hidden } ${other}::after { content: "Working…" }`;
      }
    }
    // Most browsers cannot show HEIC or TIFF, so such a photo borrows the preview that the server made.
    const preview = document.querySelector(`#result [data-photo="${CSS.escape(photo)}"] .se-left`);
    if (preview && shown?.complete && !shown.naturalWidth && shown.src !== preview.src) shown.src = preview.src;
  }

  // Whether a photo has just gone, as against the first one arriving.
  let hadPhoto = false;
  function replaced(file) {
    const had = hadPhoto;
    hadPhoto = Boolean(file);
    return had;
  }

  function save(file) {
    Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click();
  }

  function busy(name, state) {
    document.getElementById(`save-${name}`).setAttribute("aria-busy", state);
  }

  function open(image) {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.className = "se-large";
    dialog.append(image.cloneNode(), Object.assign(document.createElement("p"), { textContent: image.alt }));
    dialog.append(Object.assign(document.createElement("button"), { textContent: "Close" }));
    dialog.onclick = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    dialog.showModal();
  }

  const aim = (lens) => aimed ?? { x: +lens.dataset.x, y: +lens.dataset.y };

  // A redrawn panel gets back its wipe's position and its magnifier's.
  function restore() {
    followPhoto();
    for (const example of all("#examples img[alt='']")) example.alt = example.src.split("/").pop();
    for (const slider of all(".se-wipe input")) {
      slider.value = parseFloat(slider.closest(".se-host").style.getPropertyValue("--at") || 50);
    }
    for (const lens of all(".se-lens")) {
      for (const [axis, share] of Object.entries(aim(lens))) {
        lens.closest(".se-host").style.setProperty(`--${axis}`, share);
      }
      for (const loupe of all(".se-loupe", lens)) {
        const { src } = lens.querySelector(`img[alt="${loupe.dataset.of}"]`);
        if (loupe.firstChild.src !== src) loupe.firstChild.src = src;
      }
    }
  }

  document.addEventListener("input", ({ target }) => {
    if (target.matches(".se-wipe input")) target.closest(".se-host").style.setProperty("--at", `${target.value}%`);
  });

  document.addEventListener("click", (event) => {
    const button = event.target.closest(".se-open, .se-aim");
    if (!button) return;
    if (button.matches(".se-open") || !event.detail) return open(button.firstChild); // no detail: Enter or Space
    const box = button.firstChild.getBoundingClientRect();
    aimed = { x: clamp((event.clientX - box.x) / box.width), y: clamp((event.clientY - box.y) / box.height) };
    restore();
  });

  document.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!move || !event.target.matches(".se-aim")) return;
    event.preventDefault();
    const { x, y } = aim(event.target.closest(".se-lens"));
    aimed = { x: clamp(x + move[0] / 40), y: clamp(y + move[1] / 40) };
    restore();
  });

  // Gradio takes only files that the browser calls images, and on Windows and Linux a HEIC is not one.
  // The server judges a file by its contents, so every file is passed on to it.
  const isImage = (file) => file.type.startsWith("image/");
  function asImages(files) {
    const transfer = new DataTransfer();
    for (const file of files) {
      transfer.items.add(isImage(file) ? file : new File([file], file.name, { type: "image/unknown" }));
    }
    return transfer;
  }
  const onUpload = (type, listener) =>
    document.addEventListener(type, (event) => event.target.closest(".se-upload") && listener(event), true);
  onUpload("click", ({ target }) => target.type === "file" && (target.accept = "image/*,.heic,.heif,.hif"));
  onUpload("change", ({ target }) => target.files && (target.files = asImages(target.files).files));
  onUpload("drop", (event) => {
    if ([...event.dataTransfer.files].every(isImage)) return;
    event.preventDefault();
    event.stopPropagation();
    const dataTransfer = asImages(event.dataTransfer.files);
    event.target.dispatchEvent(new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer }));
  });

  document.addEventListener("error", restore, true);
  new MutationObserver(restore).observe(document.documentElement, {
    subtree: true,
    childList: true,
    attributeFilter: ["src"],
  });
  return { replaced, save, busy };
})();
