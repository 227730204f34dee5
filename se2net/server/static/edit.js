// The list of a photo's edits, and what the tab remembers through a reload. The server plays the list: see edits.py.
(() => {
  let kept = { file: null, actions: [], controls: null };
  let recalled = false; // until then, the controls still hold their defaults

  function save() {
    // A browser that refuses cookies refuses storage too.
    if (recalled && navigator.cookieEnabled) sessionStorage.setItem("se2net", JSON.stringify(kept));
  }

  function publish(actions) {
    kept.actions = actions;
    se2net.stores.edits(actions.length ? JSON.stringify({ photo: kept.file.path, actions }) : "");
    se2net.showMarks?.();
    save();
  }

  function edit(actions) {
    publish(actions);
    se2net.touch();
  }

  Object.assign(se2net, {
    actions: () => kept.actions,
    addEdit: (action) => edit([...kept.actions, action]),
    undo: () => edit(kept.actions.slice(0, -1)),
    clearEdits: () => edit([]),
    takePhoto(file, actions) {
      kept.file = file;
      publish(actions);
    },
    // Says whether a photo has just gone, as against the first one arriving.
    photoChanged(file) {
      if (file?.path === kept.file?.path) return false;
      const had = Boolean(kept.file);
      se2net.takePhoto(file, []);
      return had;
    },
    rememberControls(layout, values) {
      kept.controls = { layout, values };
      save();
    },
    // Gives the photo, then each control's value. `layout` changes with the controls, such as the models on offer.
    recall(layout, defaults) {
      kept = (navigator.cookieEnabled && JSON.parse(sessionStorage.getItem("se2net"))) || kept;
      recalled = true;
      if (kept.actions.length) publish(kept.actions);
      return [kept.file, ...(kept.controls?.layout === layout ? kept.controls.values : defaults)];
    },
  });
})();
