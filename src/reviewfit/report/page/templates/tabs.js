// Show one tab at a time: the one that holds the address's fragment, or else the first.
// Without JavaScript, and in print, all of them follow each other.
function showTab() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const current = target?.closest(".tab") ?? document.querySelector(".tab");
  for (const link of document.querySelectorAll("nav.tabs a")) {
    const tab = document.querySelector(link.hash);
    tab.classList.toggle("inactive", tab !== current);
    link.ariaCurrent = tab === current ? "page" : null;
  }
  if (target === current) scrollTo(0, 0);
  else target?.scrollIntoView();
}

document.documentElement.classList.add("has-script");
addEventListener("hashchange", showTab);
showTab();
