// A click stretches a box to the whole width, and with it all that it calls.
const percent = (box, attribute) => parseFloat(box.getAttribute(attribute));
const places = Array.from(document.getElementById("boxes").children, box =>
    ({ box, left: percent(box, "x"), width: percent(box, "width") }));
const ROUNDING = 0.001;

function zoomTo(chosen) {
    const stretched = x => Math.min(Math.max((x - chosen.left) / chosen.width * 100, 0), 100);
    for (const { box, left, width } of places) {
        const overlap = Math.min(left + width, chosen.left + chosen.width) - Math.max(left, chosen.left);
        box.style.display = overlap > ROUNDING ? "" : "none";
        box.setAttribute("x", stretched(left) + "%");
        box.setAttribute("width", stretched(left + width) - stretched(left) + "%");
    }
}

places.forEach(place => place.box.addEventListener("click", () => zoomTo(place)));
