"""Reads a report's page as a browser has laid it out, and makes the JSON for one."""

import copy
import json

from program import ROOT

H100 = ROOT / "docs" / "images" / "h100.json"

# Each would end an attribute, an element or a comment, or start a formula, if it were let out.
HOSTILE = "=1+1\"'><img src=x onerror=console.error(1)>&amp;<!--<style>"

OUR_TAGS = {
    *("html", "head", "meta", "title", "style", "body", "header", "main", "footer", "section"),
    *("h1", "h2", "small", "p", "b", "span", "div", "ul", "li", "code", "pre", "details"),
    *("summary", "figure", "figcaption", "table", "thead", "tbody", "tr", "th", "td"),
    *("svg", "g", "line", "path", "circle", "text"),
}
OUR_ATTRIBUTES = {
    *("lang", "charset", "http-equiv", "content", "name", "class", "role", "tabindex", "open"),
    *("aria-hidden", "aria-label", "colspan", "x", "y", "x1", "x2", "y1", "y2", "dy", "cx", "cy"),
    *("r", "d"),
}

# Each figure's bars in pixels from the left of their track, and its marks as its axes read them.
FIGURES = """[...document.querySelectorAll("figure")].map(figure => {
  const all = (selector, within = figure) => [...within.querySelectorAll(selector)];
  const ends = line => line && [line.x1.baseVal.value, line.x2.baseVal.value];
  const colour = line => line && getComputedStyle(line).stroke;
  const ticks = (side, axis) => all(side).map(t => [t[axis].baseVal[0].value, t.textContent]);
  const plot = figure.querySelector(".plot > svg")?.getBoundingClientRect();
  const at = mark => {
    const box = mark.getBoundingClientRect();
    return [box.x + box.width / 2 - plot.x, box.y + box.height / 2 - plot.y];
  };
  return {
    section: figure.closest("section").querySelector("h2").textContent,
    caption: figure.querySelector("figcaption").textContent,
    line: ends(figure.querySelector(".mark"))?.[0],
    bars: all(".label").map(label => ({
      label: label.textContent,
      text: label.nextSibling.textContent.trim(),
      ends: ends(label.nextSibling.nextSibling.querySelector(".bar")),
      colour: colour(label.nextSibling.nextSibling.querySelector(".bar")),
      whisker: ends(label.nextSibling.nextSibling.querySelector(".whisker")),
    })),
    x: ticks(".below", "x"),
    y: ticks(".beside", "y"),
    series: Object.fromEntries(all(".plot g").map((g, i) => [all(".legend li")[i].textContent, {
      marks: all(".marker, .speck, .cross", g).map(at),
      lines: all(".curve", g).map(l => [l.x1, l.y1, l.x2, l.y2].map(end => end.baseVal.value)),
    }])),
  };
})"""

# The least of WCAG's ratios between any text and what lies behind it, and the page's luminance.
CONTRAST = """{
  const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : luminance(colour);
  };
  const ratios = [...document.querySelectorAll("body :not(title)")]
    .filter(element => [...element.childNodes].some(node => node.data?.trim()))
    .map(element => {
      const style = getComputedStyle(element);
      const pair = [luminance(element.matches("text") ? style.fill : style.color), behind(element)];
      return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    });
  [Math.min(...ratios), behind(document.body)]
}"""


def figures(page, section):
    return [figure for figure in page.evaluate(FIGURES) if figure["section"].startswith(section)]


def read_off(ticks, pixel, *, logarithmic=False):
    """The value at a pixel, from the axis's first and last labels."""
    (start, low), (end, high) = ((at, float(text)) for at, text in (ticks[0], ticks[-1]))
    share = (pixel - start) / (end - start)
    return low * (high / low) ** share if logarithmic else low + (high - low) * share


def text_of(page):
    return page.evaluate("document.body.textContent")


def check_is_inert(page):
    """It has only the report's own markup, and has asked for nothing."""
    elements = page.evaluate(
        "[...document.querySelectorAll('*')].map(e => [e.localName, e.getAttributeNames()])"
    )
    assert {tag for tag, _ in elements} <= OUR_TAGS
    assert {name for _, names in elements for name in names} <= OUR_ATTRIBUTES
    assert [tag for tag, _ in elements].count("style") == 1
    assert page.evaluate("document.body.lastElementChild.localName") == "footer"
    assert len(page.requests()) == 1
    assert not page.errors()


def h100():
    return json.loads(H100.read_text())


def retimed(row, samples, **fields):
    """A copy of a row that took other times, and has no baseline."""
    median = sorted(samples)[len(samples) // 2]
    return copy.deepcopy(row) | {
        "seconds": {"median": median, "min": min(samples), "samples": samples},
        "rate": row["rate"] * row["seconds"]["median"] / median,
        "baseline": None,
        **fields,
    }


def untimed(row, status, note):
    return row | {"status": status, "note": note, "seconds": None, "rate": None, "baseline": None}


def cause(kernel, name, speedup, **fields):
    return {
        "name": name,
        "kernel": kernel,
        "evidence": "experiment" if speedup else "listing",
        "speedup": speedup,
        "speedup_interval": speedup and [0.99 * speedup, 1.01 * speedup],
        "advice": f"mend {name}",
        **fields,
    }


def places(node, path=()):
    """The path to each field, through only the first and last items of a list."""
    keys = node if isinstance(node, dict) else []
    if isinstance(node, list) and node:
        keys = sorted({0, len(node) - 1})
    for key in keys:
        yield (*path, key)
        yield from places(node[key], (*path, key))


def changed(document, path, value):
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return document
