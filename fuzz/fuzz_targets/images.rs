//! EXIF, and what forebay does around the decoders of PNG, BMP, GIF, TIFF and WebP. The one part is the file.

#![no_main]

use forebay::Tensor;
use forebay::contract::Workspace;
use forebay::vision::{Decode, exif_orientation};
use forebay_fuzz::reading::outcome;

fn repair_png_checksums(file: &mut [u8]) -> Option<()> {
    let mut rest = file.starts_with(b"\x89PNG").then_some(file)?.get_mut(8..)?;
    loop {
        let (length, after) = rest.split_first_chunk_mut()?;
        let (chunk, after) = after.split_at_mut_checked(4 + u32::from_be_bytes(*length) as usize)?;
        let (stored, after) = after.split_first_chunk_mut()?;
        let mut checksum = flate2::Crc::new();
        checksum.update(chunk);
        (*stored, rest) = (checksum.sum().to_be_bytes(), after);
    }
}

fn run(parts: &[&[u8]]) -> Option<()> {
    let mut file = parts[0].to_vec();
    repair_png_checksums(&mut file);
    assert!(exif_orientation(&file).is_none_or(|orientation| (1..=8).contains(&orientation)));
    let (file, mut workspace) = ([Tensor::new(&file, &[file.len()]).unwrap()], Workspace::default());
    for palette_indices in [false, true] {
        let decode = Decode { apply_exif_orientation: true, palette_indices, ..Decode::rgb() };
        let image = outcome(workspace.apply(&decode, &file, 0))?;
        assert_eq!(image[0].shape().len(), if palette_indices { 2 } else { 3 });
    }
    Some(())
}

forebay_fuzz::target!(run);
