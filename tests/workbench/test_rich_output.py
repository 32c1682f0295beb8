from support.rich import GT


def test_rich_output_comes_as_text(bench):
    assert bench.send(r=GT["r"]).text.startswith("[html output]\nSales & <costs>\nregion | sales\n")
    reply = bench.send(
        python="from IPython.display import HTML, Markdown\n"
        "print('before'); display(Markdown('*so far*')); print('after')\n"
        "progress = display(HTML('0'), display_id=True)\n"
        "for step in range(50): progress.update(HTML(f'<b>{step}</b>'))"
    )
    assert reply.text == "before\n[markdown output]\n*so far*\nafter\n[html output]\n49\n"


def test_pages_turn_without_a_prompt(bench):
    assert len(bench.send(r="plot(lm(mpg ~ wt, mtcars))").images) == 4
