import asyncio
import json
import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from aiohttp import ClientSession, web
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

from flows import commuters, grid_study, seed_noise
from waymask_server.portal import add_portal
from waymask_server.portal.page import render_page
from waymask_server.publication import PublicationSettings, draw_publication, read_flows

MARKUP = "<img src=x onerror=document.title='ran'>"
STUDY = grid_study(days=14, epoch_days=7, names=[MARKUP, *"BCDEFGHIJKL"], name=f"Town {MARKUP}")


class Shelf:
    def __init__(self, publications):
        self.publications = publications

    async def epochs(self):
        return list(self.publications)

    async def file(self, epoch, name):
        return self.publications.get(epoch, {}).get(name)

    async def spent(self):
        return 0.5 * len(self.publications), 0.0


@contextmanager
def serving(study, publications):
    app, loop = web.Application(), asyncio.new_event_loop()
    add_portal(app, study, Shelf(publications))
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(runner.cleanup())
        loop.close()


@pytest.fixture(scope="module")
def publications():
    settings = PublicationSettings(bands=("07:00", "10:00"))
    with pytest.MonkeyPatch.context() as patch:
        seed_noise(patch)
        blocks = [], [commuters(STUDY, 4000)]
        return {n: draw_publication(blocks[n], STUDY, n, 0.5, 0, settings).files for n in (0, 1)}


@pytest.fixture(scope="module")
def site(publications):
    with serving(STUDY, publications) as url:
        yield url


@pytest.fixture(scope="module")
def browser(require):
    chromium, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    require(chromium and driver, "Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic disable-background-networking disable-component-update"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def visit(browser, url, width=1280):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get("about:blank")
    browser.get(url)
    WebDriverWait(browser, 30, 0.05).until(lambda _: found(browser, "body[data-ready]"))


def found(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [element.text for element in found(browser, selector)]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_shows_the_top_flow_and_calls_no_other_host(browser, site, publications, width):
    visit(browser, site, width)
    flows = read_flows(publications[1], STUDY)
    top = flows.count.argmax()
    route = f"{STUDY.zones[flows.origin[top]].id} → {STUDY.zones[flows.destination[top]].id}"
    assert texts(browser, "#flows .route")[0] == route and len(found(browser, "#flows .interval")) == 10
    assert sum(float(bar.split("%")[0]) for bar in texts(browser, "#lengths li")) == pytest.approx(100, abs=3)
    assert "1.65 times" in texts(browser, "#guarantee")[0] and not found(browser, "#noise")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert len(loaded) >= 6 and all(url.startswith(site) for url in loaded)
    assert browser.get_log("browser") == []


def test_picking_a_zone_and_a_time_filters_the_flows_and_names_stay_text(browser, site):
    visit(browser, site)
    Select(found(browser, "#zone")[0]).select_by_value("0")
    Select(found(browser, "#direction")[0]).select_by_value("from")
    all_day = texts(browser, "#flows .share")
    Select(found(browser, "#period")[0]).select_by_value("0")
    assert all(route.startswith(f"{MARKUP} →") for route in texts(browser, "#flows .route"))
    assert all_day and texts(browser, "#flows .share") != all_day
    assert texts(browser, "h1") == [STUDY.name] and not found(browser, "img[src=x]")


def test_a_click_on_the_map_picks_its_zone(browser, site):
    visit(browser, site)
    webdriver.ActionChains(browser).move_to_element_with_offset(
        found(browser, "#map")[0], 40, 20
    ).click().perform()
    assert texts(browser, "#selection")[0].endswith("go from or to G.")


def test_an_earlier_epoch_can_be_chosen_and_warns_of_noise(browser, site):
    visit(browser, site)
    Select(found(browser, "#epoch")[0]).select_by_value("0")
    assert "mostly noise" in WebDriverWait(browser, 30, 0.05).until(lambda _: texts(browser, "#noise"))[0]


def test_no_arrow_is_drawn_for_an_epoch_with_no_trips(browser, site):
    visit(browser, f"{site}?epoch=0")
    assert "none is drawn" in texts(browser, "#legend")[0]


def test_the_map_is_fitted_again_when_the_window_narrows(browser, site):
    visit(browser, site)
    size = {"width": 360, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    inside = """
        const map = document.getElementById("map").getBoundingClientRect();
        const icons = [...document.querySelectorAll("#map .name")];
        const names = icons.map(icon => icon.getBoundingClientRect());
        return names.length == 11 && names.every(name => map.left < name.right && name.left < map.right);
    """
    assert WebDriverWait(browser, 30, 0.05).until(lambda _: browser.execute_script(inside))


def test_a_join_link_works_before_anything_is_published(browser):
    with serving(grid_study(names=["walking", "cycling"], labels=True), {}) as url:
        visit(browser, url)
        assert "Nothing is published yet" in texts(browser, "main")[0]
        assert not found(browser, "#join")[0].is_displayed()
        visit(browser, f"{url}#token", 360)
        assert found(browser, "#join")[0].is_displayed()
        assert found(browser, "#join-link")[0].get_attribute("value") == f"{url}#token"


async def test_stored_bytes_are_served_as_they_are_and_nothing_else_is(site, publications):
    async with ClientSession(site) as client:
        for name, stored in publications[1].items():
            async with client.get(f"/v1/publications/1/{name}") as reply:
                assert await reply.read() == stored
        async with client.get(reply.url.path, headers={"If-None-Match": reply.headers["ETag"]}) as again:
            assert again.status == 304
        async with client.get("/v1/publications") as reply:
            assert json.loads(await reply.read())["epochs"] == [0, 1]
        for path in (
            "/v1/publications/2/flows.csv",
            "/v1/publications/1/x",
            "/portal/..%2Fpage.py",
            "/?epoch=x",
        ):
            async with client.get(path) as reply:
                assert reply.status == 404


def test_the_promise_is_rounded_up_and_names_delta_before_anything_is_published():
    page = render_page(replace(STUDY, epsilon=2 / 3, delta=2e-6 / 3), [], None, (1 / 3, 0.0))
    assert "&nbsp;0.3334;" in page and "δ = 3.334e-07" in page and "ε = 0.3334</strong>" in page
