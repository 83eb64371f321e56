"""The real Gemini CLI, with only its language model scripted."""

from contextlib import closing

from support.claude import files_holding
from support.headless import GeminiCli
from support.model_server import say, text_of, use
from support.task import CART, REQUEST, RUN, TEST, assert_tells_of_the_task


def test_a_session_survives_compression_and_a_new_one_gets_its_brief(box):
    (box.project / "notes.txt").write_text("Nothing of note.\n" * 1500)
    script = [
        use("read_file", file_path="notes.txt"),
        use("write_file", file_path="cart.py", content=CART),
        use("write_file", file_path="test_cart.py", content=TEST),
        use("mcp_holdover_memory_store", content="Prices are kept in euros"),
        use("run_shell_command", command=RUN),
        say("The rounding is still off."),
    ]
    with closing(GeminiCli(box)) as gemini:
        box.cli("install")
        requests = gemini.ask(f"{REQUEST} <private>quokka</private>", script=script)
        assert "Session Recovery Context" not in text_of(requests)

        script = [use("run_shell_command", command=RUN, input_tokens=200_000), use("read_file", file_path="cart.py")]
        requests = gemini.ask("Run it again.", "--resume", "latest", script=script)
        assert REQUEST in text_of(requests[0]["contents"]) and any(map(gemini.is_summary, requests))
        assert_tells_of_the_task(text_of(requests[-1]["contents"]))

        assert_tells_of_the_task(text_of(gemini.ask("What is left?")[0]["contents"]))
    box.cli("import")
    events = box.events()
    calls = [(event["body"]["action"], event["body"]["exit_code"]) for event in events if event["kind"] == "tool_call"]
    assert calls == [("read", None), ("edit", None), ("edit", None), ("run", 1), ("run", 1), ("read", None)]
    prompts = [event["body"]["text"] for event in events if event["kind"] == "prompt"]
    assert prompts == [REQUEST, "Run it again.", "What is left?"]
    assert "euros" in box.cli("recall", "prices").stdout and not files_holding(box.home.path, "quokka")
