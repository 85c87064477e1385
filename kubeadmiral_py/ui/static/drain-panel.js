// "What if I drain this?": the page that `what-if --html` writes, in a frame. It is worked out once, when opened.

import { make } from "./dom.js";
import { panelAddress } from "./route.js";

function view(name) {
  const page = `/what-if?${new URLSearchParams({ drain: name })}`;
  return [
    `What if I drain ${name}?`,
    make("p", { class: "actions" },
      make("a", { href: panelAddress("cluster", name) }, "← Back to the cluster"),
      make("small", {}, "Only a prediction: nothing is changed."),
      make("a", { href: page, download: "what-if.html" }, "Save as a page")),
    make("div", { class: "frame" },
      make("p", { class: "empty", "aria-hidden": "true" }, "Working it out…"),
      make("iframe", { src: page, title: "What the drain would do" })),
  ];
}

export const drainPanel = { view, questions: [] };
