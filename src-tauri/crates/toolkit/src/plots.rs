//! Which plots are kept: the newest, up to a number and a size.

use std::collections::VecDeque;

use session::{Image, RUN_PLOT_BYTES};

pub struct Plots {
    kept: VecDeque<Plot>,
    max_count: usize,
    bytes: usize,
    dropped: usize,
}

pub struct Plot {
    pub image: Image,
    /// Where it stands in its owner's text.
    pub offset: usize,
    display_id: Option<String>,
}

impl Plots {
    pub fn new(max_count: usize) -> Self {
        Self { kept: VecDeque::new(), max_count, bytes: 0, dropped: 0 }
    }

    /// One with the `display_id` of an earlier one takes its place, and then this gives false.
    pub fn add(&mut self, image: Image, display_id: Option<String>, offset: usize) -> bool {
        self.bytes += image.data.len();
        let is_same = |plot: &&mut Plot| display_id.is_some() && plot.display_id == display_id;
        let earlier = self.kept.iter_mut().find(is_same);
        let is_new = earlier.is_none();
        match earlier {
            Some(plot) => self.bytes -= std::mem::replace(&mut plot.image, image).data.len(),
            None => self.kept.push_back(Plot { image, offset, display_id }),
        }
        while self.kept.len() > self.max_count
            || (self.bytes > RUN_PLOT_BYTES && self.kept.len() > 1)
        {
            self.bytes -= self.kept.pop_front().map_or(0, |plot| plot.image.data.len());
            self.dropped += 1;
        }
        is_new
    }

    /// Oldest first.
    pub fn kept(&self) -> &VecDeque<Plot> {
        &self.kept
    }

    pub fn dropped(&self) -> usize {
        self.dropped
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_are_kept_and_an_update_takes_its_plots_place() {
        let mut plots = Plots::new(3);
        let mut add = |bytes, id: Option<&str>, offset| {
            let image = Image { mime_type: "image/png".into(), data: "A".repeat(bytes) };
            plots.add(image, id.map(str::to_owned), offset);
            let kept = plots.kept().iter().map(|plot| (plot.offset, plot.image.data.len()));
            (kept.collect::<Vec<_>>(), plots.dropped())
        };
        add(1, None, 0);
        add(1, Some("loss"), 1);
        add(1, None, 2);
        assert_eq!(add(5, Some("loss"), 3), (vec![(0, 1), (1, 5), (2, 1)], 0));
        assert_eq!(add(1, None, 3), (vec![(1, 5), (2, 1), (3, 1)], 1));
        assert_eq!(add(RUN_PLOT_BYTES + 1, None, 4), (vec![(4, RUN_PLOT_BYTES + 1)], 4));
    }
}
