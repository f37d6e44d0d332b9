// A finding's link to a map is an ordinary step in the history, so Back returns to the finding.

document.querySelectorAll(".data").forEach(setUpTable);
const maps = new Map([...document.querySelectorAll(".map")].map((figure) => [figure, setUpMap(figure)]));
let followed = null; // the link by which the reader last went to a map, and the fragment before it

function returnTo(link) {
  const fold = link.closest("details");
  if (fold) fold.open = true;
  link.focus();
}

function showOnMap(link) {
  const mark = document.querySelector(link.hash);
  const said = document.createElement("p");
  const reason = link.nextElementSibling.cloneNode(true);
  reason.querySelectorAll("small").forEach((item) => item.remove());
  const back = Object.assign(document.createElement("a"), { href: "#findings", textContent: "Back to the finding" });
  back.addEventListener("click", (event) => {
    event.preventDefault();
    returnTo(link);
  });
  said.append(link.firstElementChild.cloneNode(true), " ", ...reason.childNodes, " ", back);
  maps.get(mark.closest(".map"))(mark, said);
}

const links = [...document.querySelectorAll(".goto")];
for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    followed = { link, from: location.hash };
    history.pushState(null, "", link.hash);
    showOnMap(link);
  });
}

function arrive() {
  const link = links.find((item) => item.hash === location.hash);
  if (followed?.from === location.hash) {
    setTimeout(returnTo, 0, followed.link); // after the browser has restored its own position
  } else if (link) {
    showOnMap(link);
  }
  followed = null;
}
addEventListener("popstate", arrive);
arrive();

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open])")];
  opened.forEach((item) => (item.open = true));
});
addEventListener("afterprint", () => opened.forEach((item) => (item.open = false)));
