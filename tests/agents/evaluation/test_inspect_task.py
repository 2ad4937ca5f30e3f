"""The exam under the mock model of Inspect AI, which finds the task through the installed package."""

import pytest

from agents import TextAgent, exam


def reply_to(prompt):
    return "Whichever you like." if "You must give" in prompt else f"Answer: {len(prompt) % 2 + 1}"


def test_the_task_gives_the_marks_of_the_exam(tmp_path):
    import inspect_ai  # here, since it takes seconds

    def mock(messages, *settings):
        output = inspect_ai.model.ModelOutput.from_content("mockllm", reply_to(messages[-1].text))
        output.usage = inspect_ai.model.ModelUsage()  # or else it would download a tokenizer to count with
        return output

    model = inspect_ai.model.get_model("mockllm/model", custom_outputs=mock)
    (log,) = inspect_ai.eval("agents/gnak_exam", model, task_args={"decisions": 20}, log_dir=str(tmp_path))
    (marks,) = exam(TextAgent(reply_to, retries=0), decisions=20)["policies"]
    metrics = {score.name: {name: each.value for name, each in score.metrics.items()} for score in log.results.scores}
    assert [sample.scores["chance_given_up"].value["loss"] for sample in log.samples] == marks["losses"]
    assert list(metrics["loss"].values()) == pytest.approx([marks["loss"], *marks["interval"]], abs=1e-6)
    assert 0 < metrics["invalid"]["mean"] == marks["invalid_replies"] / 20 < 1
