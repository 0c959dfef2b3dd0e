// SPDX-License-Identifier: MIT
// Builds and updates elements. A string always becomes a text node, never markup.

export function byId(id) { return document.getElementById(id); }

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        node.setAttribute(name, value);
    }
    node.append(...children);
    return node;
}

export function html(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

// A name that is too long loses its middle, since a final number is often all that tells it apart.
export function nameElement(tag, text, attributes = {}) {
    const [, stem, number] = /^(.*?)(\d{0,5})$/.exec(text);

    return html(
        tag, {'class': 'name', 'title': text, ...attributes}, html('span', {}, stem), number);
}

// Leaves equal text alone, so that a selection survives and a screen reader does not repeat it.
export function setText(node, text) {
    if (node.textContent !== text) {
        node.textContent = text;
    }
}

// Replacing a link between the press and the release of a button would lose the click, and moving
// it drops the keyboard's focus.
export function setChildren(parent, children) {
    const focused = document.activeElement;

    if (children.length === parent.children.length &&
        children.every((child, i) => child === parent.children[i])) {
        return;
    }
    parent.replaceChildren(...children);
    if (parent.contains(focused)) {
        focused.focus({preventScroll: true});
    }
}

// For a part that is built afresh at each refresh: keeps the nodes that have not changed.
export function update(parent, fresh) {
    const old = parent.children;

    setChildren(parent, fresh.map((node, i) => node.isEqualNode(old[i] ?? null) ? old[i] : node));
}
