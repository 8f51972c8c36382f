use std::io::Write;
use std::process::Command;

use crate::support::Desk;

const HOSTILE: &str = "</script><script>document.title='run'</script>";

fn trained() -> Desk {
    let desk = Desk::new();
    desk.write("corpus.txt", desk.text("corpus.txt").replace("warsaw", HOSTILE).replace("zloty", "=1+1&\u{1}"));
    desk.train("corpus.txt");
    desk
}

#[test]
fn every_picture_is_valid_repeatable_and_keeps_words_as_text() {
    let desk = trained();
    desk.write("later.firth", desk.read("model.firth"));
    for (arguments, label) in [
        ("words model.firth --by tsne", ">the<"),
        ("words model.firth tokyo,seoul yen,won", ">seoul<"),
        ("near model.firth poland --top 375", "&#60;/script&#62;"),
        ("arrows model.firth japan:tokyo,korea:seoul", ">korea<"),
        ("path model.firth later.firth --word tokyo --min-count 1", ">tokyo (later)<"),
        ("loss model.firth later.firth", ">later<"),
    ] {
        for name in ["a.svg", "b.svg", "a.png"] {
            desk.run(&format!("plot {arguments} -o {name}"));
        }
        let svg = desk.text("a.svg");
        assert!(
            svg == desk.text("b.svg") && svg.contains(label) && !svg.contains("<script") && !svg.contains("NaN"),
            "{arguments}"
        );
        // A picture whose text was not drawn would be far smaller.
        assert!(desk.read("a.png").starts_with(b"\x89PNG") && desk.read("a.png").len() > 15_000, "{arguments}");
    }
    desk.fails("plot words model.firth -o a.pdf", 2, "must end in .svg or .png");
    desk.fails("plot words model.firth tokyo,yen --by tsne -o a.svg", 1, "takes at least 7");
}

// macOS has a font of last resort.
#[cfg(target_os = "linux")]
#[test]
fn a_png_is_refused_if_no_font_has_its_letters() {
    let desk = Desk::with_lines(0);
    // The last word is a rare Han character of 2020.
    desk.write("words.txt", "4 2\ntea 1 0\nчай 0 1\nτσάι 1 1\n\u{3134a} 2 1\n");
    desk.run("plot words words.txt tea,чай,τσάι -o a.png");
    desk.fails("plot words words.txt -o b.png", 1, "no installed font has");
    desk.run("plot words words.txt -o b.svg");
}

#[test]
fn the_report_s_map_can_be_searched_and_zoomed_in_chromium() {
    let desk = trained();
    desk.write("pairs", "tokyo seoul 9\ntokyo yen 5\ntokyo won 1\n");
    desk.write("s.toml", "corpus = 'corpus.txt'\neval = 'pairs'\ndim = 8\nsample = 0\ndevice = 'cpu'\n[sweep]\nmodel = ['cbow', 'svd']\n");
    desk.run("sweep s.toml");
    desk.run("report s.toml -o sweep.html --words 50");
    assert!(["<h2>Ranking", "<td>svd</td>", ">model=cbow<"].iter().all(|part| desk.text("sweep.html").contains(part)));

    desk.run("report model.firth -o page.html --eval pairs");
    let page = desk.text("page.html");
    assert!(page.contains("<td>3 of 3 (100%)</td>") && !page.contains(HOSTILE) && !page.contains("src="));
    let user = "<script>search.value = '</scr'; search.dispatchEvent(new Event('input')); document.getElementById('in').click()</script>";
    desk.write("used.html", page + &user.replace("</scr'", "<\\/scr'"));
    let browser = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"])
        .arg(format!("--user-data-dir={}", desk.path("profile").display()))
        .arg(desk.path("used.html"))
        .output();
    let Ok(output) = browser else {
        assert!(std::env::var_os("FIRTH_REQUIRE_BROWSER").is_none(), "this test needs chromium");
        return writeln!(std::io::stderr(), "SKIPPED the browser test of the report: no chromium").unwrap();
    };
    let shown = String::from_utf8_lossy(&output.stdout);
    for part in ["<title>model.firth</title>", "Near &lt;/script&gt;&lt;script&gt;", "words at zoom 4."] {
        assert!(shown.contains(part), "no {part} in {shown}");
    }
}
