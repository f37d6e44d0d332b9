// Pan, zoom and choosing a feature. Without it each map shows its whole layer.

// Returns a function that shows one of the map's marks.
function setUpMap(figure) {
  const svg = figure.querySelector("svg");
  const bar = figure.querySelector(".scale");
  const [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
  const metres = Number(figure.dataset.metres);
  const pointers = new Map();
  const table = [...document.querySelectorAll(".data")].find((box) => box.dataset.layer === figure.dataset.layer);
  const caption = figure.querySelector(".chosen");
  const selection = svg.querySelector(".selection");
  let x, y, span, pressed;
  let sharp = null; // the view around a finding, in which a picture has paths

  const perPixel = () => 1 / svg.getScreenCTM().a;

  function show(middleX, middleY, across) {
    span = Math.min(Math.max(across, 2), width * 2);
    x = Math.min(Math.max(middleX, 0), width);
    y = Math.min(Math.max(middleY, 0), height);
    const high = (span * height) / width;
    svg.setAttribute("viewBox", `${x - span / 2} ${y - high / 2} ${span} ${high}`);
    figure.style.setProperty("--unit", perPixel());
    const isClose = sharp && span < Math.min(width / 4, 2 * sharp[2]) && Math.hypot(x - sharp[0], y - sharp[1]) < sharp[2];
    figure.classList.toggle("close", !!isClose && !!svg.querySelector(".features path"));
    if (metres) {
      const most = (span * metres) / 4;
      const power = 10 ** Math.floor(Math.log10(most));
      const length = Number(([5, 2, 1].find((step) => step * power <= most) * power).toPrecision(1));
      bar.hidden = false;
      bar.style.width = `${(25 * length) / most}%`; // a share, so it holds at any size and on paper
      bar.textContent = length >= 1000 ? `${length / 1000} km` : `${length} m`;
    }
  }

  const whole = () => show(width / 2, height / 2, width);

  function zoom(factor, at) {
    const fixed = at
      ? new DOMPoint(at.clientX, at.clientY).matrixTransform(svg.getScreenCTM().inverse())
      : { x, y };
    const by = Math.min(Math.max(span * factor, 2), width * 2) / span;
    show(fixed.x + (x - fixed.x) * by, fixed.y + (y - fixed.y) * by, span * by);
  }

  svg.addEventListener("pointerdown", (event) => {
    svg.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    pressed = pointers.size === 1 ? event : null;
  });
  svg.addEventListener("pointerup", (event) => {
    if (!table || !pressed || Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 6) return;
    choose(featureAt(event));
    reveal(table.querySelector(".selected"));
  });
  svg.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((item) => item !== last);
    const apart = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY);
    if (other) {
      zoom(apart(last) / apart(event) || 1, other);
    } else {
      const unit = perPixel();
      show(x - (event.clientX - last.clientX) * unit, y - (event.clientY - last.clientY) * unit, span);
    }
    pointers.set(event.pointerId, event);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    svg.addEventListener(name, (event) => pointers.delete(event.pointerId));
  }
  svg.addEventListener("dblclick", (event) => zoom(0.4, event));
  // The wheel scrolls the page, unless the map has been chosen or Ctrl is held.
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && document.activeElement !== svg) return;
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, event);
  }, { passive: false });
  svg.addEventListener("keydown", (event) => {
    const pan = (east, south) => () => show(x + (east * span) / 6, y + (south * span) / 6, span);
    const action = {
      ArrowLeft: pan(-1, 0), ArrowRight: pan(1, 0), ArrowUp: pan(0, -1), ArrowDown: pan(0, 1),
      "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: whole, Home: whole,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  figure.querySelector(".controls").hidden = false;
  for (const button of figure.querySelectorAll("button")) {
    const factor = Number(button.dataset.zoom);
    button.addEventListener("click", () => (factor ? zoom(factor) : whole()));
  }

  const middleOf = (box) => [box.x + box.width / 2, box.y + box.height / 2];

  // The point that is nearest, if one is within a finger's reach; or else the shape that is there.
  function featureAt(event) {
    const under = document.elementsFromPoint(event.clientX, event.clientY).find((item) => item.matches(".features :not(.rim)"));
    if (under && !under.dataset.row) return undefined;
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let [nearest, least] = [under, (under?.matches(".polygons") ? 4 : 16) * perPixel()];
    for (const path of svg.querySelectorAll("[data-row]")) {
      const [east, south] = middleOf(path.getBBox());
      const away = Math.hypot(east - at.x, south - at.y);
      if (away < least && !(under && path.matches(".polygons, .lines"))) [nearest, least] = [path, away];
    }
    return nearest?.dataset.row;
  }

  function reveal(row) {
    if (!row || row.hidden) return;
    const scroller = row.closest(".scroll");
    scroller.scrollTop += row.getBoundingClientRect().top - scroller.getBoundingClientRect().top - scroller.clientHeight / 2;
  }

  function choose(number) {
    const row = table?.querySelector(`[data-row="${number}"]`);
    const path = svg.querySelector(`[data-row="${number}"]`);
    svg.querySelector(".current")?.classList.remove("current");
    table?.querySelector(".selected")?.classList.remove("selected");
    row?.classList.add("selected");
    selection.setAttribute("d", path?.getAttribute("d") ?? "");
    selection.classList.toggle("outline", !!path?.matches(".polygons, .lines"));
    caption.replaceChildren(row ? valuesOf(row) : table ? "No row of the table is here." : "");
    return path;
  }

  table?.querySelector("tbody").addEventListener("click", (event) => {
    const path = choose(event.target.closest("tr")?.dataset.row);
    if (path && span < width) show(...middleOf(path.getBBox()), span);
  });
  addEventListener("resize", () => show(x, y, span));
  addEventListener("beforeprint", whole);
  whole();

  return (mark, ...said) => {
    sharp = mark.dataset.view.split(" ").map(Number);
    choose(mark.dataset.of);
    reveal(table?.querySelector(".selected"));
    selection.setAttribute("d", "");
    mark.classList.add("current");
    svg.querySelector(".numbers").before(mark); // on top of the others
    caption.prepend(...said);
    show(sharp[0], sharp[1], Math.min(1.5 * width, (sharp[2] * width) / height));
    figure.scrollIntoView({ block: "center" });
    svg.focus({ preventScroll: true });
  };
}
