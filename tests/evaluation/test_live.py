import base64
import http.client
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import fields

import numpy as np
import pytest
from made_up_gait import made_up_recording, made_up_run
from PIL import Image
from steady_torque import STEADY

from exo.config import Config, EvaluationConfig, PPOConfig
from exo.evaluation import run as evaluation
from exo.evaluation.play.player import Player
from exo.evaluation.trained import open_trained
from exo.recording.episodes import CONDITIONS
from exo.training.live_page import LivePage
from exo.training.progress import Watcher
from exo.training.run import train_run
from exo.viz.live.feed import Feed
from exo.viz.live.server import LiveServer
from exo.viz.report.run import write_report
from exo.viz.scene.picture import Instant

pytestmark = pytest.mark.slow
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1000"
)
COLOURED = """
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    let count = 0;
    for (let i = 0; i < data.length; i += 4) count += data[i + 3] > 200 && Math.abs(data[i] - data[i + 2]) > 60;
    return count;
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromium-driver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    for flag in [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('chromium')}", *as_root]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def wait(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, 90, 0.3).until(lambda _: condition())


def open_page(browser, url):
    """Wait until the walker and every graph have something drawn in colour, and give the graphs' titles."""
    browser.get_log("browser")
    browser.get(url)

    def drawn():
        return browser.execute_script(
            f"const all = [...document.querySelectorAll('canvas')], count = (canvas) => {{ {COLOURED} }};"
            "return all.length > 1 && all.every((each) => count(each) > 3) && all.map((each) => each.ariaLabel);"
        )

    titles = wait(browser, drawn)
    assert not browser.get_log("browser")
    return " ".join(titles)


def banner(browser):
    return browser.find_element("id", "banner").text


def on_show(browser):
    return [own.get_attribute("value") for own in browser.find_elements("css selector", "nav [aria-pressed=true]")]


def ask(port, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"} | headers)
        answer = connection.getresponse()
        text = answer.read().decode()
    return json.loads(text) if answer.status == 200 else answer.status


@pytest.fixture(scope="module")
def player():
    player = Player(open_trained(None, "benjasim", {"controller": "zero"}), "assisted", seed=0)
    player.walk_until(0.1)
    return player


@pytest.fixture
def server(player):
    feed = Feed("<i>mine</i>", player.env.task.body, {"assisted": player.scene}, 70, 0.02)
    with LiveServer(feed, 0, lambda _, name, value: player.control(name, value)) as server:
        yield server


def test_it_answers_only_to_this_machine_and_its_own_page(server):
    switch = json.dumps({"condition": "assisted", "name": "motors", "value": True})
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server.port, "/control", switch, Host="localhost:9000", Origin="http://localhost:9000") == {}
    assert ask(server.port, "/description", Host="localhost.example.test") == 403
    assert ask(server.port, "/control", switch, Origin="http://example.test") == 403
    assert ask(server.port, "/control", switch, **{"Content-Type": "text/plain"}) == 400
    assert ask(server.port, "/server.py") == ask(server.port, "/../report.html") == 404


def test_a_bad_control_is_refused_and_changes_nothing(server, player):
    before = player.controls
    for name, value in [
        ("hip_flexors_l", -1),
        ("hip_flexors_l", np.nan),
        ("hip_flexors_l", "1"),
        ("motors", 0),
        ("x", 1),
    ]:
        assert ask(server.port, "/control", json.dumps({"condition": "assisted", "name": name, "value": value})) == 400
    assert {ask(server.port, "/control", body) for body in ("{", "[]", "{}", "[" * 1000)} == {400}
    assert ask(server.port, "/news?condition=assisted&after=soon") == 400
    assert player.controls == before


def test_a_page_gets_each_frame_once_and_old_ones_are_dropped(server, player):
    server.feed.add_frames("assisted", [player.frame | {"reward": [number] * 3} for number in range(1000)])
    for after, wanted in ((0, range(699, 1000)), (997, range(997, 1000)), (1000, [])):
        news = ask(server.port, f"/news?condition=assisted&after={after}")
        assert (news["next"], [frame["reward"][0] for frame in news["frames"]]) == (1000, list(wanted))


def test_a_long_history_of_rewards_is_thinned_but_keeps_its_bounds(server):
    rows = [{"samples": n, "reward_mean": 0.5, "reward_min": 0.4 * (n != 777), "reward_max": 0.6} for n in range(5000)]
    server.feed.add_updates("assisted", [*rows, {"samples": 5000}])
    points = np.array(ask(server.port, "/rewards")["assisted"])
    assert len(points) == 400
    assert [points[-1, 0], points[:, 2].min(), points[:, 3].max()] == [4999, 0, 0.6]
    assert points[:, 1] == pytest.approx(0.5)


def test_the_browser_draws_the_walker_as_a_video_does(browser, server, player):
    frame = player.frame | {"exo_torque": np.linspace(-30, 30, 13).tolist(), "f0": np.linspace(0, 1, 86).tolist()}
    frame["slope"] = 0.1
    server.feed.add_frames("assisted", [frame] * 20)
    assert "Left device torque" in open_page(browser, server.url)
    assert browser.find_element("tag name", "h1").text == "<i>mine</i>"
    canvas = browser.find_element("id", "walker")
    seen = browser.execute_script("return arguments[0].toDataURL()", canvas)
    browser.get("about:blank")
    instant = Instant(*(np.array(frame[field.name]) for field in fields(Instant)))
    wanted = np.asarray(player.scene.draw(instant, 280, 350, 70))
    assert (
        np.abs(
            np.asarray(Image.open(io.BytesIO(base64.b64decode(seen.split(",")[1]))).convert("RGB").reduce(2), int)
            - wanted
        )
        > 8
    ).mean() < 0.002


def test_on_play_a_slider_and_the_switch_act_on_the_walker(browser):
    command = [
        sys.executable,
        "-m",
        "exo.play",
        "--model",
        "benjasim",
        "--controller",
        STEADY,
        "--live",
        "--port",
        "0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, port = re.search(r"http://127.0.0.1:(\d+)/", process.stdout.readline()).group(0, 1)

            def latest():
                after = ask(port, "/news?condition=assisted&after=1000000")["next"] - 10
                return ask(port, f"/news?condition=assisted&after={after}")["frames"]

            open_page(browser, url)
            wait(browser, lambda: any(any(frame["torques"]) for frame in latest()))
            browser.find_element("name", "motors").click()
            browser.find_element("name", "dorsiflexors_l").send_keys("\ue011")  # Home: to the slider's low end
            wait(browser, lambda: latest()[-1]["f0"].count(0) == 3)
            assert (
                ask(port, "/news?condition=assisted&after=1000000")["conditions"]["assisted"]["controls"]["motors"]
                is False
            )
            wait(browser, lambda: not any(any(frame["torques"]) for frame in latest()))
            assert browser.find_element("id", "dorsiflexors_l-value").text == "0%"
            wait(
                browser, lambda: browser.find_element("id", "strength").text == "Weak side: Left. Left dorsiflexors 0%."
            )
            browser.find_element("name", "restore").click()
            wait(browser, lambda: browser.find_element("id", "dorsiflexors_l-value").text == "100%")
            assert len(browser.find_elements("css selector", "nav button")) == 4
            process.send_signal(signal.SIGSTOP)
            wait(browser, lambda: "does not answer" in banner(browser))
            assert not browser.find_element("name", "slope").is_enabled()
            process.send_signal(signal.SIGCONT)
            wait(browser, lambda: not banner(browser) and browser.find_element("name", "slope").is_enabled())
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    wait(browser, lambda: "ended" in browser.find_element("id", "status").text)
    assert "server is gone" in banner(browser) and not browser.find_element("name", "slope").is_enabled()
    browser.get("about:blank")


@pytest.fixture
def pair(player):
    """A server of two conditions, with the controls that it was sent. It answers the first only when told to."""
    feed = Feed("two", player.env.task.body, dict.fromkeys(("zero_torque", "assisted"), player.scene), 70, 0.02)
    sent, go = [], threading.Event()
    with LiveServer(feed, 0, lambda *control: (sent.append(control), go.wait(30))) as server:
        for name in feed.scenes:
            feed.show(name, controls=player.controls)
        yield server, sent, go


def test_a_late_change_stays_with_its_condition_and_a_reload_keeps_the_one_on_show(browser, pair):
    server, sent, go = pair
    browser.get(server.url)
    wait(browser, lambda: browser.find_elements("name", "hip_flexors_l"))
    browser.execute_script("""
        for (const name of ["hip_flexors_l", "hip_flexors_r"])
            Object.assign(document.forms[0][name], {value: 0.5}).dispatchEvent(new Event("input", {bubbles: true}));
        document.querySelector("nav button").click();
    """)
    go.set()
    wait(browser, lambda: len(sent) == 2)
    assert sent == [("assisted", "hip_flexors_l", 0.5), ("assisted", "hip_flexors_r", 0.5)]
    browser.refresh()
    assert wait(browser, lambda: on_show(browser)) == ["zero_torque"]
    browser.get("about:blank")


def test_left_and_right_share_a_scale_and_mark_a_fall_and_a_stall_is_told(browser, pair, player):
    server, qpos = pair[0], list(player.frame["qpos"])
    qpos[7 + player.env.task.body.coordinate_names.index("knee_angle_l")] = np.radians(120)
    server.feed.add_frames("assisted", [player.frame] * 9 + [player.frame | {"qpos": qpos, "fell": 1}])
    browser.get(server.url)
    charts = (
        "return [...document.querySelectorAll('[aria-label*=angles]')].map((x) => [+x.dataset.high, +x.dataset.falls])"
    )
    wait(browser, lambda: browser.execute_script(charts) == [[120, 1]] * 2)
    wait(browser, lambda: "stalled" in banner(browser))
    assert not browser.find_element("name", "slope").is_enabled()
    browser.get("about:blank")


def test_it_follows_the_stage_that_is_training_and_ends_with_the_verdict(browser, pair):
    server = pair[0]
    for name in server.feed.scenes:  # as after a resume, each has a history
        server.feed.add_updates(name, [{"samples": 1, "reward_mean": 0.5, "reward_min": 0.4, "reward_max": 0.6}])
        server.feed.show(name, status="1 of 2 samples", controls=None)
    browser.get(server.url)
    for name in ("assisted", "zero_torque"):
        server.feed.show(name, training=True)
        wait(browser, lambda name=name: on_show(browser) == [name])
        server.feed.show(name, training=False)
    server.feed.outcome = {"verdict": "The <b>device</b> helped.", "report": "runs/my run/report.html"}
    server.close()
    assert (
        wait(browser, lambda: banner(browser)) == "Finished. The <b>device</b> helped.\nReport: runs/my run/report.html"
    )
    browser.get("about:blank")


def test_on_a_phone_the_report_shows_the_assisted_column_and_plots_at_a_size_to_read(browser, tmp_path):
    run = made_up_run(tmp_path, {name: made_up_recording() for name in CONDITIONS})
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    )
    browser.get(write_report(run, filmstrip=False).as_uri())
    column, plot = (browser.find_element("css selector", own) for own in ("thead th:last-child", "img"))
    found = column.text, column.rect["x"] + column.rect["width"] <= 390, plot.rect["width"] >= 600
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert found == ("Assisted", True, True)


def test_training_is_shown_and_is_the_same_despite_a_busy_port_and_a_closed_tab(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "write_report", lambda run, gaits: None)

    class Visitor(Watcher):
        def update(self, progress):
            if progress.row["samples"] == 2 * 16 * 24:
                self.titles, self.rewards = open_page(browser, page.server.url), ask(page.server.port, "/rewards")
                assert not browser.find_element("tag name", "form").is_displayed()
                browser.get("about:blank")

    def train(name, *watchers):
        small = {
            "ppo": PPOConfig(bodies=16, horizon=24, batch_size=128),
            "evaluation": EvaluationConfig(episodes=1, seconds=0.1),
        }
        return train_run(Config(out=str(tmp_path / name), samples=3 * 16 * 24, threads=1, **small), watchers).training

    with socket.create_server(("127.0.0.1", 0)) as busy:
        page, visitor = LivePage(busy.getsockname()[1]), Visitor()
        watched = train("watched", page, visitor)
    bounds = ["samples", "reward_mean", "reward_min", "reward_max"]
    assert "Reward in training" in visitor.titles and "torque" not in visitor.titles
    assert visitor.rewards["healthy"] == pytest.approx(watched[bounds][:2].to_numpy(), abs=1e-5)
    assert watched[bounds].equals(train("alone")[bounds])
    assert page.server.socket.fileno() == -1
    assert page.server.feed.outcome["report"] == str(tmp_path / "watched" / "report.html")
