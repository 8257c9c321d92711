"""A user's moves on the page."""

import numpy as np
from playwright.sync_api import expect

COLOUR_COUNTS = """canvas => {
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  const near = (i, ...rgb) =>
    data[i + 3] > 20 && rgb.every((v, c) => Math.abs(data[i + c] - v) < 12);
  const counts = {orange: 0, blue: 0, green: 0, magenta: 0, any: 0};
  for (let i = 0; i < data.length; i += 4) {
    counts.orange += near(i, 255, 140, 0);
    counts.blue += near(i, 16, 42, 110);
    counts.green += near(i, 0, 158, 115);
    counts.magenta += near(i, 204, 0, 170);
    counts.any += data[i + 3] > 20;
  }
  return counts;
}"""
ON_SCREEN = """([x, y]) => {
  const picture = document.querySelector('.picture'), frame = picture.getBoundingClientRect();
  const {viewport} = OpenSeadragon.getViewer(picture);
  const point = viewport.imageToViewerElementCoordinates(new OpenSeadragon.Point(x, y));
  return [frame.x + point.x, frame.y + point.y];
}"""
SETTLED = """() => {
  const viewer = OpenSeadragon.getViewer(document.querySelector('.picture')), v = viewer.viewport;
  return viewer.world.getItemAt(0)?.getFullyLoaded() && v.getRotation(true) === v.getRotation()
    && v.getBounds(true).equals(v.getBounds());
}"""


class Visit:
    def __init__(self, browser, server, **options):
        self.server, self.requests, self.errors = server, [], []
        self.context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.context.set_default_timeout(120_000)
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on(
            "console", lambda m: "Content Security" in m.text and self.errors.append(m.text)
        )
        self.page.goto(server.address)
        for mounted in (
            "button.slide[aria-current=true]",
            ".openseadragon-canvas",
            "option[value=slide]",
        ):
            self.page.locator(mounted).first.wait_for(state="attached")

    def end(self):
        self.context.close()
        own = (f"{self.server.origin}/", f"blob:{self.server.origin}/", "data:")
        assert self.requests and [url for url in self.requests if not url.startswith(own)] == []
        assert self.errors == [], self.errors

    def part(self, panel, name):
        return self.page.locator(f"#{panel}-panel [data-name={name}]")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        if name != "Model":
            self.page.locator(f"#{name.lower()}-panel .body:not([inert])").wait_for()

    def choose(self, name):
        self.page.locator("button.slide", has_text=name).click()
        expect(self.page.locator("button.slide[aria-current=true]")).to_contain_text(name)

    def open(self, name):
        self.choose(name)
        self.analysed()

    def analysed(self):
        expect(self.part("viewer", "tokens")).to_contain_text("tokens")
        self.settle()

    def settle(self):
        self.page.wait_for_function(SETTLED)
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def send(self, question):
        self.tab("Chat")
        self.page.get_by_placeholder("Ask about this slide").fill(question)
        self.page.keyboard.press("Enter")
        expect(self.page.locator(".question").last).to_contain_text(question)

    def ask(self, question):
        asked = self.page.locator(".question").count()
        self.send(question)
        self.page.locator(".question").nth(asked).wait_for()
        return self.answer()

    def answer(self):
        answer = self.page.locator(".answer").last
        answer.get_by_role("button", name="Retry").wait_for()
        return answer

    def draft(self):
        self.tab("Report")
        versions = self.part("report", "version").locator("option")
        before = versions.count()
        self.press("Draft report")
        expect(versions).to_have_count(before + 1)
        return self.part("report", "text")

    def overlay(self):
        return self.part("viewer", "canvas").evaluate(COLOUR_COUNTS)

    def on_screen(self, x, y):
        self.settle()
        return self.page.evaluate(ON_SCREEN, [x, y])

    def drag(self, *points):
        """Through places on the slide."""
        first, *others = [self.on_screen(*point) for point in points]
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*point, steps=4)
        self.page.mouse.up()

    def view_box(self):
        self.settle()
        ring = self.page.evaluate("import('/page/store.js').then(m => m.state.viewer.viewRing())")
        return np.min(ring, axis=0), np.max(ring, axis=0)

    def give_file(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(path)

    def download(self, button, folder):
        with self.page.expect_download() as download:
            self.press(button)
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def fits_the_screen(self):
        return self.page.evaluate(
            """() => [...document.querySelectorAll('.body, #question, .bar > *')].every(e => {
              const box = e.getBoundingClientRect();
              return box.bottom <= innerHeight + 1 && box.right <= innerWidth + 1
                && (!e.matches('.body') || e.scrollWidth <= e.clientWidth + 1);
            }) && document.documentElement.scrollHeight <= innerHeight"""
        )
