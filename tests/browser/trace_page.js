// The visible boxes, icons and text of a page as an SVG, which is small and stays sharp.
(icon) => {
  const shapes = [];
  const round = (number) => Math.round(number * 10) / 10;
  const escape = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");
  const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const colour = (css) => {
    pixel.clearRect(0, 0, 1, 1);
    pixel.fillStyle = css;
    pixel.fillRect(0, 0, 1, 1);
    const channels = [...pixel.getImageData(0, 0, 1, 1).data];
    const hex = channels.map((channel) => channel.toString(16).padStart(2, "0")).join("");
    return channels[3] ? `#${hex.replace(/ff$/, "")}` : "none";
  };
  const place = (box) => ["x", "y", "width", "height"].map((k) => `${k}="${round(box[k])}"`).join(" ");
  const stroke = (style) =>
    style.stroke === "none"
      ? ""
      : `stroke="${colour(style.stroke)}" stroke-width="${parseFloat(style.strokeWidth)}" ` +
        `stroke-opacity="${style.strokeOpacity * style.opacity}"`;

  function text(words, x, middle, style, more = "", paint = style.color) {
    const size = parseFloat(style.fontSize);
    const font = /mono/i.test(style.fontFamily) ? ' class="code"' : "";
    shapes.push(
      `<text x="${round(x)}" y="${round(middle + size * 0.36)}" font-size="${round(size)}" ` +
        `font-weight="${style.fontWeight}" fill="${colour(paint)}"${font}${more}>${escape(words)}</text>`,
    );
  }

  function lines(node) {
    const range = document.createRange();
    const found = [];
    for (const word of node.data.matchAll(/\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const [box] = range.getClientRects();
      const last = found.at(-1);
      if (!box || box.y > innerHeight) continue;
      if (last?.box.y === box.y) Object.assign(last, { words: `${last.words} ${word[0]}`, right: box.right });
      else found.push({ words: word[0], box, right: box.right });
    }
    return found;
  }

  function frame(box, style) {
    const sides = ["Top", "Right", "Bottom", "Left"].filter((side) => parseFloat(style[`border${side}Width`]));
    const border = sides.length === 4 ? colour(style.borderTopColor) : "none";
    const fill = colour(style.backgroundColor);
    const radius = Math.min(parseFloat(style.borderRadius), box.height / 2);
    if (fill !== "none" || border !== "none")
      shapes.push(`<rect ${place(box)} rx="${round(radius)}" fill="${fill}" stroke="${border}"/>`);
    for (const side of sides.length === 4 ? [] : sides) {
      const thickness = parseFloat(style[`border${side}Width`]);
      const edge = box.toJSON();
      const [axis, extent] = /Top|Bottom/.test(side) ? ["y", "height"] : ["x", "width"];
      if (/Right|Bottom/.test(side)) edge[axis] += edge[extent] - thickness;
      edge[extent] = thickness;
      shapes.push(`<rect ${place(edge)} fill="${colour(style[`border${side}Color`])}"/>`);
    }
  }

  function trace(element) {
    const style = getComputedStyle(element);
    const box = element.getBoundingClientRect();
    const hidden = style.display !== "contents" && (!element.checkVisibility({ visibilityProperty: true }) || box.width === 1);
    if (hidden || element.matches("#toasts") || box.y > innerHeight || box.bottom < 0) return;
    frame(box, style);
    const before = getComputedStyle(element, "::before");
    const sign = /^"(.)"$/.exec(before.content)?.[1];
    const centred = box.width < 24;
    const x = centred ? box.x + box.width / 2 : box.x + (parseFloat(before.left) || parseFloat(style.paddingLeft));
    if (sign) text(sign, x, box.y + box.height / 2, before, centred ? ' text-anchor="middle"' : "");
    if (element.matches("textarea") && element.value) text(element.value, box.x + 9, box.y + 17, style);
    if (element.matches("img")) shapes.push(icon.replace("<svg", `<svg ${place(box)}`));
    if (element.matches("path")) {
      const { e: x, f: y } = element.getScreenCTM();
      shapes.push(`<path d="${element.getAttribute("d")}" transform="translate(${round(x)} ${round(y)})" fill="none" ${stroke(style)}/>`);
    } else if (element.matches("line")) {
      const ends = `M${round(box.left)} ${round(box.top)}L${round(box.right)} ${round(box.bottom)}`;
      shapes.push(`<path d="${ends}" ${stroke(style)}/>`);
    } else if (element instanceof SVGGeometryElement) {
      const radius = element.matches("circle") ? box.width / 2 : element.getAttribute("rx");
      shapes.push(`<rect ${place(box)} rx="${round(radius)}" fill="${colour(style.fill)}" ${stroke(style)}/>`);
    }
    for (const child of element.childNodes) {
      if (child instanceof Element) trace(child);
      else if (child instanceof Text)
        for (const line of lines(child)) {
          const length = ` textLength="${round(line.right - line.box.x)}" lengthAdjust="spacingAndGlyphs"`;
          const paint = element instanceof SVGElement ? style.fill : style.color;
          const isClipped = line.box.y >= element.closest(".clamp")?.getBoundingClientRect().bottom - 2;
          if (!isClipped) text(line.words, line.box.x, line.box.y + line.box.height / 2, style, length, paint);
        }
    }
  }

  scrollTo(0, 0);
  trace(document.body);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${innerWidth} ${innerHeight}" font-family="Inter, system-ui, sans-serif">
<style>.code { font-family: ui-monospace, monospace }</style>
<rect width="100%" height="100%" fill="${colour(getComputedStyle(document.body).backgroundColor)}"/>
${shapes.join("\n")}
</svg>
`;
}
