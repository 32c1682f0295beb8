use proptest::prelude::*;

use super::*;

fn screen() -> Screen<HeadTail> {
    Screen::new(HeadTail::new(usize::MAX, 0))
}

#[test]
fn control_codes_act_as_on_a_terminal() {
    for (written, shown) in [
        ("\r 10%\r 50%\r100%\n", "100%\n"),
        ("long line\rshort", "shortline"),
        ("one  \r\ntwo\r\r\nthree\r", "one  \ntwo\nthree"),
        ("\r██░░ é\r████\n", "████ é\n"),
        ("wait |\x08/\x08-\x08done\n", "wait done\n"),
        ("\x08\x08a", "a"),
        ("\r3/9 ETA 5s\x1b[K\r\x1b[Kmessage\n\r9/9\x1b[K\n", "message\n9/9\n"),
        ("a\nb\n\x1b[2A\x1b[2KA\n\x1b[2KB\n", "A\nB\n"),
        ("a\nb\nc\n\x1b[2F\x1b[Jz\n", "a\nz\n"),
        ("abc\x1b[1Gx\x1b[3Cy", "xbc y"),
        ("\rbar\r   \r", ""),
        ("\x1b[?25l\x1b[01m\x1b[Kmatch \x1b[m\x1b[K\n", "match \n"),
        ("\x1b]8;;file:///é.R\x1b\\link\x1b]8;;\x07\té\x07\n", "link\té\n"),
        ("binary \x1b]junk\nnext\n", "binary \nnext\n"),
        ("\n\n  indented \n\n", "\n\n  indented \n\n"),
    ] {
        assert_eq!(render(written), shown, "{written:?}");
    }
}

#[test]
fn the_cursor_does_not_go_back_across_a_cut() {
    let cut = format!("head{}", cut_marker(7));
    assert_eq!(render(&format!("{cut}\x1b[A\rbar")), format!("{cut}bar"));
}

#[test]
fn only_what_is_being_redrawn_stays_out_of_the_scrollback() {
    let mut screen = screen();
    let mut poll = |stream, text| {
        screen.write(stream, text);
        screen.settle();
        (screen.scrollback.to_string(), screen.live(Stream::Stderr))
    };
    let nested = "\router 0\n\rinner 0\x1b[A";
    assert_eq!(poll(Stream::Stderr, nested), (String::new(), "outer 0\ninner 0".into()));
    assert_eq!(poll(Stream::Stdout, "dots.."), ("dots..".into(), "outer 0\ninner 0".into()));
    assert_eq!(poll(Stream::Stdout, ".\n").0, "dots...\n");
    assert_eq!(poll(Stream::Stderr, "\n\rinner 1").1, "outer 0\ninner 1");
    let end = "\r       \x1b[A\router 1\nend\nof\nlog\n";
    assert_eq!(poll(Stream::Stderr, end), ("dots...\nouter 1\nend\nof\nlog\n".into(), "".into()));
}

#[test]
fn a_redraw_of_text_that_has_been_read_starts_a_new_line() {
    let mut screen = screen();
    screen.write(Stream::Stdout, "0%");
    screen.settle();
    screen.write(Stream::Stdout, "\r50%\r100%\n");
    screen.finish();
    assert_eq!(screen.scrollback.to_string(), "0%\n100%\n");
}

#[test]
fn a_clear_that_waits_leaves_the_last_frame() {
    let mut screen = screen();
    for frame in ["1\n", "2\n"] {
        screen.write(Stream::Stdout, frame);
        screen.settle();
        screen.show(&RunEvent::Clear { wait: true });
    }
    assert_eq!(screen.scrollback.to_string(), "2\n");
    screen.show(&RunEvent::Clear { wait: false });
    assert_eq!(screen.scrollback.to_string(), "");
}

proptest! {
    #[test]
    fn plain_text_is_kept_exactly_however_it_is_split_and_read(
        writes in prop::collection::vec(("[a é😀\t\n]{0,12}", any::<bool>()), 0..20),
    ) {
        let mut screen = screen();
        for (text, is_read) in &writes {
            screen.write(Stream::Stdout, &format!("1m{text}\x1b[3")[2 * usize::from(screen.clock == 0)..]);
            if *is_read {
                screen.settle();
            }
        }
        screen.finish();
        let whole: String = writes.into_iter().map(|(text, _)| text).collect();
        prop_assert_eq!(screen.scrollback.to_string(), whole);
    }

    #[test]
    fn no_drawing_on_one_stream_touches_the_other(
        steps in prop::collection::vec(("([aé😀\r\n\x08]|\x1b\\[[0-3]?[A-K]){0,12}", 0..3), 0..40),
    ) {
        let mut screen = screen();
        for (drawing, then) in &steps {
            screen.write(Stream::Stderr, drawing);
            match then {
                0 => screen.write(Stream::Stdout, "message\n"),
                1 => screen.settle(),
                _ => {}
            }
        }
        screen.finish();
        let sent = steps.iter().filter(|(_, then)| *then == 0).count();
        prop_assert_eq!(screen.scrollback.to_string().matches("message\n").count(), sent);
    }
}
