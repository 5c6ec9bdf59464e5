// Click a frame to zoom. Search, or Ctrl-F, takes a regular expression; so does #TEXT in the address.
"use strict";
const size = document.documentElement.dataset;
const element = (id) => document.getElementById(id);
const frames = [...document.querySelectorAll(".frame")].map((node) => {
    const [title, rect, label] = node.children;
    const frame = {
        node, rect, label,
        name: title.textContent.replace(/ \([^(]*$/, ""),
        start: +node.dataset.start,
        share: +node.dataset.share,
        y: +rect.getAttribute("y"),
    };
    node.onclick = () => zoom(frame);
    node.onmouseover = () => { element("details").textContent = title.textContent; };
    node.onmouseout = () => { element("details").textContent = ""; };
    return frame;
});

function holds(outer, inner) {
    const middle = inner.start + inner.share / 2;
    return outer.y >= inner.y && middle > outer.start && middle < outer.start + outer.share;
}

function place(frame, start, share) {
    const x = +size.margin + start * size.width;
    const room = Math.floor((share * size.width - size.indent) / size.letter);
    frame.rect.setAttribute("x", x);
    frame.rect.setAttribute("width", share * size.width);
    frame.label.setAttribute("x", x + +size.indent);
    frame.label.textContent =
        room < 3 ? "" : frame.name.length > room ? frame.name.slice(0, room - 2) + ".." : frame.name;
}

function zoom(focus) {
    for (const frame of frames) {
        const isCallee = holds(focus, frame);
        const isCaller = !isCallee && holds(frame, focus);
        frame.node.classList.toggle("hidden", !isCallee && !isCaller);
        frame.node.classList.toggle("caller", isCaller);
        if (isCallee)
            place(frame, (frame.start - focus.start) / focus.share, frame.share / focus.share);
        else if (isCaller)
            place(frame, 0, 1);
    }
    element("reset").classList.toggle("hidden", focus === frames[0]);
}

function matcher(text) {
    try {
        const pattern = new RegExp(text);
        return (name) => pattern.test(name);
    } catch {
        return (name) => name.includes(text);
    }
}

// A frame comes before its callees, which must not be counted again.
function search(text) {
    const matches = matcher(text);
    let outermost = null;
    let total = 0;
    for (const frame of frames) {
        const isMatch = Boolean(text) && frame !== frames[0] && matches(frame.name);
        frame.node.classList.toggle("match", isMatch);
        if (isMatch && !(outermost && holds(outermost, frame))) {
            outermost = frame;
            total += frame.share;
        }
    }
    element("matched").textContent = text ? `Matched: ${(100 * total).toFixed(1)}%` : "";
}

const ask = () => search(prompt("Search for a regular expression:") ?? "");
element("search").onclick = ask;
element("reset").onclick = () => zoom(frames[0]);
addEventListener("keydown", (event) => {
    if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        ask();
    }
});
search(decodeURIComponent(location.hash.slice(1)));
