// Files on their way into Gradio's upload boxes.
(() => {
  // Gradio takes only files that the browser calls images, and on Windows and Linux a HEIC is not one.
  // The server judges a file by its contents, so every file is passed on to it.
  const asImage = (file) =>
    file.type.startsWith("image/") ? file : new File([file], file.name, { type: "image/unknown" });

  // One file over the limit would make Gradio refuse them all, so it is named and left out.
  function withinLimit(files) {
    const names = files.filter((file) => file.size > MAX_UPLOAD_BYTES).map((file) => file.name);
    const message = `Left out, as larger than ${MAX_UPLOAD_BYTES / 1e6} MB: ${names.join(", ")}`;
    document.getElementById("left-out").textContent = names.length ? message : "";
    return files.filter((file) => file.size <= MAX_UPLOAD_BYTES);
  }

  function prepared(files, target) {
    const transfer = new DataTransfer();
    const chosen = target.closest("#photos") ? withinLimit([...files]) : [...files].map(asImage);
    for (const file of chosen) transfer.items.add(file);
    return transfer;
  }

  const redispatched = new WeakSet();
  const onUpload = (type, listener) =>
    document.addEventListener(type, (event) => event.target.closest(".se-upload, #photos") && listener(event), true);

  onUpload("click", ({ target }) => {
    if (target.type === "file" && target.accept) target.accept = "image/*,.heic,.heif,.hif";
  });
  onUpload("change", ({ target }) => target.files && (target.files = prepared(target.files, target).files));
  onUpload("drop", (event) => {
    if (redispatched.has(event)) return;
    event.preventDefault();
    event.stopPropagation();
    const dataTransfer = prepared(event.dataTransfer.files, event.target);
    const again = new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer });
    redispatched.add(again);
    event.target.dispatchEvent(again);
  });

  document.addEventListener("paste", (event) => {
    const input = document.querySelector("#photo input[type=file]");
    if (!event.clipboardData.files.length || !input || !document.getElementById("photo").checkVisibility()) return;
    event.preventDefault();
    input.files = prepared([event.clipboardData.files[0]], input).files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
})();
