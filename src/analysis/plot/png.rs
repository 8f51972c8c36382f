//! From SVG to PNG.

use resvg::{tiny_skia, usvg};

use crate::basics::error::{Error, Result};

/// Pixels for each unit of the SVG.
const SCALE: f32 = 1.5;

/// Latin, Greek and Cyrillic letters are built in, and others come from the system's fonts.
pub fn draw(svg: &str) -> Result<Vec<u8>> {
    let fail = |cause: &dyn std::fmt::Display| Error::Data(format!("cannot draw the picture: {cause}"));
    let mut fonts = usvg::fontdb::Database::new();
    for font in [dejavu::sans::regular(), dejavu::sans::bold()] {
        fonts.load_font_data(font.to_vec());
    }
    if !svg.is_ascii() {
        fonts.load_system_fonts();
    }
    let resolvers = usvg::Resolvers { font: &usvg::FontdbResolver::new(|| fonts), ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(|error| fail(&error))?;
    if let Some(letter) = letter_without_font(tree.root()) {
        return Err(fail(&format!("no installed font has {letter:?}; install one, or end the name in .svg")));
    }
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * SCALE) as u32);
    let mut pixels = tiny_skia::Pixmap::new(width, height).ok_or_else(|| fail(&"it has no area"))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
    pixels.encode_png().map_err(|error| fail(&error))
}

/// Glyph 0 is the empty box that a font draws for what it lacks.
fn letter_without_font(group: &usvg::Group) -> Option<char> {
    group.children().iter().find_map(|node| match node {
        usvg::Node::Group(group) => letter_without_font(group),
        usvg::Node::Text(text) => {
            let glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
            glyphs.filter(|glyph| glyph.id.0 == 0).flat_map(|glyph| glyph.text.chars()).find(|c| c.is_alphanumeric())
        }
        _ => None,
    })
}
