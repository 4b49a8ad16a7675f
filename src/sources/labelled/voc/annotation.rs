//! The objects in one of VOC's XML files.

use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::encoding::DecodingReader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;

use crate::limits::Limit;
use crate::sources::labelled::text::excerpt;

pub(super) struct Object {
    pub name: String,
    /// x, y, width and height.
    pub bbox: [f32; 4],
    pub difficult: u32,
    pub truncated: u32,
}

/// The elements that are read, by their paths below `<object>`. So the box of a `<part>` is none of them.
const FIELDS: [&str; 7] =
    ["name", "bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax", "difficult", "truncated"];
const OBJECT: &str = "/annotation/object";

/// The text of each of [`FIELDS`].
type Fields = [Option<String>; FIELDS.len()];

/// The objects, or what is wrong with the file.
pub(super) fn parse(xml: &[u8]) -> Result<Vec<Object>, String> {
    let mut reader = Reader::from_reader(DecodingReader::new(xml));
    reader.config_mut().expand_empty_elements = true;
    let (mut objects, mut fields) = (Vec::new(), Fields::default());
    // The open elements, where each of them starts in that path, and the text since the last tag.
    let (mut path, mut starts, mut text) = (String::new(), Vec::new(), String::new());
    let (mut buffer, mut is_first, mut has_root) = (Vec::new(), true, false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.map_err(|error| format!("bad XML near byte {}: {error}", reader.buffer_position()))? {
            // The reader panics if its encoding changes any later.
            Event::Decl(declaration) if is_first => {
                // An editor that saves in another encoding leaves the declaration as it was. So a byte order mark
                // counts for more, and a declaration of UTF-16 that could be read as ASCII is untrue.
                if let Some(encoding) = declaration.encoder().filter(|_| Encoding::for_bom(xml).is_none()) {
                    reader.get_mut().set_encoding(encoding.output_encoding());
                }
            }
            Event::Start(tag) => {
                starts.push(path.len());
                Limit::Nesting
                    .check(starts.len() as u64, "it is nested too deeply")
                    .map_err(|error| error.to_string())?;
                path.push('/');
                path.extend(tag.local_name().as_ref().chars().map(|letter| letter.to_ascii_lowercase()));
                if starts.len() == 1 && (path != "/annotation" || std::mem::replace(&mut has_root, true)) {
                    return Err(format!(
                        "expected a single <annotation>, but found <{}>",
                        excerpt(&path[1..])
                    ));
                }
                // Passing over it would lose its box.
                if path.ends_with("/object") && path != OBJECT {
                    return Err(format!(
                        "an <object> must lie directly in <annotation>, not at {}",
                        excerpt(&path)
                    ));
                }
                text.clear();
            }
            Event::End(_) => {
                let number = objects.len() + 1;
                let in_object = |problem: String| format!("object {number}: {problem}");
                let below = path.strip_prefix(OBJECT).and_then(|below| below.strip_prefix('/'));
                if path == OBJECT {
                    objects.push(object(std::mem::take(&mut fields)).map_err(in_object)?);
                } else if let Some(field) = FIELDS.iter().position(|&field| Some(field) == below)
                    && fields[field].replace(text.trim().to_owned()).is_some()
                {
                    return Err(in_object(format!("it has <{}> twice", FIELDS[field])));
                }
                path.truncate(starts.pop().unwrap_or(0));
            }
            Event::Text(part) => text.push_str(&part),
            Event::CData(part) => text.push_str(&part),
            Event::GeneralRef(entity) => {
                match entity.resolve_char_ref().map_err(|error| error.to_string())? {
                    Some(letter) => text.push(letter),
                    None => text.push_str(
                        resolve_predefined_entity(&entity)
                            .ok_or_else(|| format!("unknown entity &{};", excerpt(&entity)))?,
                    ),
                }
            }
            Event::Eof if !has_root => return Err("there is no <annotation>".into()),
            Event::Eof if starts.is_empty() => return Ok(objects),
            Event::Eof => return Err(format!("the file is cut short, within {}", excerpt(&path))),
            _ => {}
        }
        is_first = false;
    }
}

fn object(fields: Fields) -> Result<Object, String> {
    let given = |field: usize| fields[field].as_deref().filter(|text| !text.is_empty());
    let required = |field: usize| given(field).ok_or_else(|| format!("it has no <{}>", FIELDS[field]));
    let refusal = |field: usize, text: &str, expected: &str| {
        format!("<{}> is '{}', not {expected}", FIELDS[field], excerpt(text))
    };
    let corner = |field: usize| {
        let text = required(field)?;
        let number = text.parse::<f32>().ok().filter(|number| number.is_finite());
        number.ok_or_else(|| refusal(field, text, "a number such as 12.5"))
    };
    // Labelling tools write these flags in many ways.
    let flag = |field: usize| match given(field).unwrap_or("0").to_ascii_lowercase().trim_end_matches(".0") {
        "false" | "unspecified" => Ok(0),
        "true" => Ok(1),
        text => text.parse().map_err(|_| refusal(field, text, "0 or 1")),
    };
    let name = required(0)?.to_owned();
    let [left, top, right, bottom] = [corner(1)?, corner(2)?, corner(3)?, corner(4)?];
    if right < left || bottom < top {
        return Err(format!("its box ends at ({right}, {bottom}), before its start at ({left}, {top})"));
    }
    Ok(Object {
        name,
        bbox: [left, top, right - left, bottom - top],
        difficult: flag(5)?,
        truncated: flag(6)?,
    })
}
