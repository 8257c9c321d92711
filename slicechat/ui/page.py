"""The Gradio page. Each panel is an HTML file and a script of the same name, in assets/page."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from slicechat.errors import SlicechatError, describe
from slicechat.packs.store import RELEASED_RUNS, find_pack
from slicechat.progress import Progress
from slicechat.storage import ASSETS
from slicechat.ui.station import Station

HEAD = '<script src="/vendor/openseadragon.min.js"></script>'
# A panel takes no input until its script is there to act on it.
MOUNT = """import('/page/NAME.js').then(panel => {
    panel.mount(element);
    element.querySelector('.body').inert = false;
})"""
ASK = "async text => (await import('/page/chat.js')).submit(text)"
CHOOSE = "async name => (await import('/page/store.js')).choosePack(name)"


def make_page(station: Station) -> gr.Blocks:
    page = gr.Blocks(title="slicechat", analytics_enabled=False, fill_width=True)
    with page, gr.Row(elem_id="screen"):
        with gr.Column(scale=0, min_width=0, elem_id="left"):
            _panel("library")
        with gr.Column(min_width=0, elem_id="middle"):
            _panel("viewer")
        with gr.Column(scale=0, min_width=0, elem_id="right"), gr.Tabs(elem_id="tabs"):
            with _tab("Chat"):
                _panel("chat")
                _question_box()
            for title in ("Report", "Inspect", "Case"):
                with _tab(title):
                    _panel(title.lower())
            with _tab("Model"):
                _model_controls(station, page)
    return page


def page_options() -> dict[str, Any]:
    """Fonts are the system's own, and whatever would store or send anything is off."""
    theme = gr.themes.Base(
        primary_hue="violet",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    )
    return {
        "theme": theme,
        "head": HEAD,
        "css_paths": ASSETS / "page" / "style.css",
        "favicon_path": str(ASSETS / "icon.svg"),
        "footer_links": [],
        **dict.fromkeys(
            ("run_history", "ssr_mode", "enable_monitoring", "pwa", "mcp_server"), False
        ),
    }


def _tab(title: str) -> gr.Tab:
    return gr.Tab(title, elem_id=f"{title.lower()}-tab")


def _panel(name: str) -> None:
    markup = (ASSETS / "page" / f"{name}.html").read_text(encoding="utf-8")
    gr.HTML(
        html_template=f'<div class="body" inert>{markup}</div>',
        js_on_load=MOUNT.replace("NAME", name),
        apply_default_css=False,
        elem_id=f"{name}-panel",
        elem_classes="panel",
    )


def _question_box() -> None:
    box = gr.Textbox(
        label="Question",
        show_label=False,
        placeholder="Ask about this slide",
        submit_btn="Ask",
        max_lines=4,
        elem_id="question",
    )
    box.submit(None, box, box, js=ASK)


def _model_controls(station: Station, page: gr.Blocks) -> None:
    pack = gr.Radio(label="Model that answers", interactive=True, elem_id="pack")
    about = gr.Textbox(label="About it", interactive=False, max_lines=8)
    wanted = gr.Radio(list(RELEASED_RUNS), value=next(iter(RELEASED_RUNS)), label="Get a model")
    with gr.Row():
        check = gr.Button("What it needs", size="sm", min_width=100)
        get = gr.Button("Download", size="sm", min_width=90, variant="primary", interactive=False)
        stop = gr.Button("Stop", size="sm", min_width=50)
    news = gr.Textbox(label="Download", interactive=False, max_lines=14, elem_id="download-news")

    def choices() -> gr.Radio:
        packs = station.analyses.packs()
        return gr.Radio(packs, value=packs[0])

    def describe_pack(name: str) -> str:
        if name not in station.analyses.packs():
            return ""
        chosen = find_pack(name)
        return "\n".join([chosen.description, *(f"{k}: {v}" for k, v in chosen.licences.items())])

    def plan(name: str) -> tuple[str, gr.Button]:
        from slicechat.packs.pull import plan_pull

        try:
            return plan_pull(name).summary(), gr.Button(interactive=True)
        except (SlicechatError, OSError) as error:
            return describe(error), gr.Button(interactive=False)

    def download(name: str) -> Iterator[str]:
        from slicechat.packs.pull import carry_out, plan_pull

        def work(progress: Progress) -> None:
            carry_out(plan_pull(name), progress)

        if not station.tasks.get("pull").running:  # a second press, or browser, only watches
            station.tasks.start("pull", lambda: work)
        task = station.tasks.get("pull")
        while not task.ended.wait(0.5):
            step, done, total = task.progress
            yield f"{step}: {done / max(1, total):.0%}"
        stopped = "Stopped. Download resumes where it stopped." * task.stopping.is_set()
        yield task.error or stopped or f"Installed {name}. It now answers."

    hidden: dict[str, Any] = {"api_visibility": "undocumented", "show_progress": "hidden"}
    page.load(choices, None, pack, **hidden)
    pack.change(None, pack, None, js=CHOOSE)
    pack.change(describe_pack, pack, about, preprocess=False, **hidden)
    wanted.change(lambda: ("", gr.Button(interactive=False)), None, [news, get], **hidden)
    check.click(plan, wanted, [news, get], **hidden)
    get.click(download, wanted, news, concurrency_limit=None, **hidden).then(
        choices, None, pack, **hidden
    )
    stop.click(lambda: station.tasks.stop("pull"), **hidden)
