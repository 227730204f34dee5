// From a batch's gallery to the editor, and back with the mended mask. review.py makes the gallery.
(() => {
  const masks = {}; // by photo, the path of its mended mask on the server
  const left = {}; // by photo, the edits and the controls that it was left with
  let opened = null; // the path of the batch's photo that was last opened
  let touched = false; // since then, or since its mask was last kept

  const press = (tab) => document.getElementById(`${tab}-button`).click();
  const isReviewing = () => opened === se2net.photo();

  document.addEventListener("click", ({ target }) => {
    if (target.closest("#back")) press("many");
    const photo = target.closest(".se-card")?.dataset.photo;
    if (!photo) return;
    press("one");
    se2net.stores.opening(JSON.stringify([photo, Date.now()]));
  });

  Object.assign(se2net, {
    isReviewing,
    touch: () => (touched = true),
    // Gives the photo, then the values of the controls that find its object, then those of the cut-out's look.
    openFromBatch(opening, files, finding, look) {
      [opened] = JSON.parse(opening);
      const file = files.find((file) => file.path === opened);
      se2net.takePhoto(file, left[opened]?.actions ?? []);
      touched = false;
      const fixing = document.querySelector("#fixing > button:not(.open)");
      setTimeout(() => fixing?.click());
      return [file, ...(left[opened]?.finding ?? finding), ...look];
    },
    leaveEditor(finding) {
      if (!isReviewing() || !touched) return;
      left[opened] = { actions: se2net.actions(), finding };
      touched = false;
      se2net.stores.leaving(`${Date.now()}`);
    },
    addMend(answer) {
      const [photo, mask] = JSON.parse(answer);
      masks[photo] = mask;
      se2net.stores.mends(JSON.stringify(masks));
    },
  });
})();
