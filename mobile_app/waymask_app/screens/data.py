"""The person's data: bringing it in, taking it out, and erasing it."""

from functools import partial

from kivy.clock import mainthread

from waymask_app import words
from waymask_app.devices import Chosen
from waymask_app.screens.files import choose_file, import_history
from waymask_app.screens.page import Page, Parts
from waymask_app.tiles import FILE_NAME, Tiles, keep_map
from waymask_app.widgets import theme
from waymask_app.widgets.basics import card, figures, note
from waymask_app.widgets.controls import item, listing

_MOST_MODEL_BYTES = 2**28 + 1  # the Guard refuses this many


class MyData(Page):
    title = "My data"

    def shown(self) -> object:
        status = self.app.now.status
        return status.history_days, len(self.app.now.places), status.hidden_places, self.app.tiles

    def body(self) -> Parts:
        app, status = self.app, self.app.now.status
        counts = {
            "days kept": status.history_days,
            "places": len(app.now.places),
            "hidden": status.hidden_places,
        }
        yield card(
            figures(*((f"{count:,}", name) for name, count in counts.items())),
            note("Your history and places are kept on this device only."),
            gap=8,
        )
        background = "One is in use; choose another" if app.tiles else "A background from an MBTiles file"
        yield listing(
            item("import", "Import a history", "Google Timeline, GPX, KML, CSV", self._ask_import),
            item("file", "Load a model", "Learned on your computer", self._ask_model),
            item("map", "Offline map", background, partial(choose_file, app, self._use_map)),
            item("export", "Export my data", "Everything, as one zip file", self._ask_export),
        )
        yield listing(
            item("trash", "Erase everything", "Here, and at your study", self._ask_erase, theme.RED)
        )

    def _ask_import(self) -> None:
        self.app.ask(
            "Import a history?", words.COST_OF_IMPORT, ("Choose a file", partial(import_history, self.app))
        )

    def _ask_model(self) -> None:
        choose = partial(choose_file, self.app, self._load_model)
        text = f"It brings the places, settings and history from your computer. {words.COST_OF_IMPORT}"
        self.app.ask("Load a model?", text, ("Choose a file", choose))

    def _load_model(self, file: Chosen) -> None:
        def load() -> None:
            with file as path, path.open("rb") as model:
                self.app.guard.load_model(model.read(_MOST_MODEL_BYTES))

        self.app.do("Loading", load, lambda _: self.app.toast.show("Model loaded."), "Not loaded", slow=True)

    def _use_map(self, file: Chosen) -> None:
        app = self.app

        def keep() -> None:
            with file as path:
                keep_map(path, app.device.folder)
            app.tiles = Tiles.kept_in(app.device.folder)

        app.do(
            "Copying the map", keep, lambda _: app.show_tab("Places"), "That map cannot be used", slow=True
        )

    def _ask_export(self) -> None:
        name = f"waymask-{self.app.now.today}.zip"
        pick = partial(self.app.device.pick_destination, name, mainthread(self._export))
        text = "It holds your exact positions and hidden places. Keep it out of shared folders and backups."
        self.app.ask("Export your data?", text, ("Export", pick))

    def _export(self, file: Chosen, where: str) -> None:
        def write() -> None:
            with file as path:
                self.app.guard.export(path)

        self.app.do(
            "Exporting", write, lambda _: self.app.toast.show(f"Saved {where}."), "Not exported", slow=True
        )

    def _ask_erase(self) -> None:
        study = f" You also leave your study. {words.LEAVING}" if self.app.now.study else ""
        text = f"Your history, places and settings go for good, and recording stops.{study}"
        self.app.ask("Erase everything?", text, ("Erase", self._erase), tone=theme.RED)

    def _erase(self) -> None:
        app, tiles = self.app, self.app.tiles

        def erase() -> None:
            app.guard.erase(pause=True)
            if tiles:
                tiles.close()
            (app.device.folder / FILE_NAME).unlink(missing_ok=True)

        def erased(_: object) -> None:
            app.start_over()
            app.toast.show("Everything on this device is erased.")

        app.device.stop_recording()
        app.tiles = None
        app.do("Erasing", erase, erased, "Not erased", slow=True)
