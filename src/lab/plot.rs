//! Plots, as SVG.

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;

const PANEL: (u32, u32) = (520, 330);
const HEADING: u32 = 36;
/// Okabe and Ito's colours, which readers with any colour vision can tell apart.
const COLOURS: [(u8, u8, u8); 7] =
    [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233), (0, 0, 0)];
/// A logarithmic axis shows nothing smaller, so that an exact result does not squeeze the rest.
const LEAST_LOGARITHM: f64 = -12.0;

pub struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    joined: bool,
}

impl Series {
    pub fn line(name: &str, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.into(), points, joined: true }
    }

    pub fn dots(name: &str, points: Vec<(f64, f64)>) -> Self {
        Self { joined: false, ..Self::line(name, points) }
    }
}

pub struct Panel {
    pub title: String,
    pub x: String,
    pub y: String,
    pub logarithmic: bool,
    /// Names for x = 0, 1, 2 and so on, if x is not a quantity.
    pub categories: Vec<String>,
    pub series: Vec<Series>,
}

impl Panel {
    pub fn new(title: &str, x: &str, y: &str, series: Vec<Series>) -> Self {
        Self { title: title.into(), x: x.into(), y: y.into(), logarithmic: false, categories: Vec::new(), series }
    }

    pub fn logarithmic(self) -> Self {
        Self { logarithmic: true, ..self }
    }
}

type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// The panels under one title, two or three to a row.
pub fn svg(title: &str, panels: &[Panel]) -> Drawn<String> {
    let columns = if panels.len().is_multiple_of(3) { 3 } else { panels.len().min(2) };
    let rows = panels.len().div_ceil(columns).max(1);
    let mut text = String::new();
    {
        let size = (PANEL.0 * columns as u32, HEADING + PANEL.1 * rows as u32);
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        let areas = page.titled(&printable(title), ("sans-serif", 22))?.split_evenly((rows, columns));
        panels.iter().zip(&areas).enumerate().try_for_each(|(index, (panel, area))| {
            // The legend hides curves, so one that the first panel has is not drawn again.
            let names = |panel: &Panel| panel.series.iter().map(|series| series.name.clone()).collect_vec();
            draw(panel, area, index == 0 || names(panel) != names(&panels[0]))
        })?;
        page.present()?;
    }
    Ok(text)
}

fn draw(panel: &Panel, area: &DrawingArea<SVGBackend, Shift>, with_legend: bool) -> Drawn<()> {
    let placed = |series: &Series| {
        let height = |y: f64| if panel.logarithmic { y.log10().max(LEAST_LOGARITHM) } else { y };
        series.points.iter().filter(|(x, y)| (x + y).is_finite()).map(|&(x, y)| (x, height(y))).collect_vec()
    };
    let range = |values: Vec<f64>, margin: f64| {
        let (low, high) = values.into_iter().minmax().into_option().unwrap_or((0.0, 1.0));
        let margin =
            margin.max(if high - low > 1e-9 * high.abs() { 0.04 * (high - low) } else { 0.5f64.max(0.1 * high.abs()) });
        low - margin..high + margin
    };
    let (xs, ys) = panel.series.iter().flat_map(placed).unzip();
    let mut chart = ChartBuilder::on(area)
        .caption(printable(&panel.title), ("sans-serif", 17))
        .margin(12)
        .x_label_area_size(38)
        .y_label_area_size(62)
        .build_cartesian_2d(
            range(xs, if panel.categories.is_empty() { 0.0 } else { 0.5 }),
            range(ys, if panel.logarithmic { 0.5 } else { 0.0 }),
        )?;

    let whole = |value: f64| ((value - value.round()).abs() < 1e-6).then_some(value.round());
    let number = |value: &f64| format!("{}", (value * 1e6).round() / 1e6 + 0.0);
    let category = |x: &f64| {
        whole(*x).and_then(|x| panel.categories.get(x as usize)).map_or(String::new(), |name| printable(name))
    };
    let power = |y: &f64| whole(*y).map_or(String::new(), |y| format!("1e{}", y + 0.0));
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .label_style(("sans-serif", 14))
        .x_labels(8.max(panel.categories.len() + 2))
        .x_label_formatter(if panel.categories.is_empty() { &number } else { &category })
        .y_label_formatter(if panel.logarithmic { &power } else { &number })
        .x_desc(printable(&panel.x))
        .y_desc(&panel.y)
        .draw()?;

    for (series, &(red, green, blue)) in panel.series.iter().zip(COLOURS.iter().cycle()) {
        let colour = RGBColor(red, green, blue);
        let drawn = match series.joined {
            true => chart.draw_series(LineSeries::new(placed(series), colour.stroke_width(2)))?,
            false => chart
                .draw_series(placed(series).into_iter().map(|point| Circle::new(point, 3, colour.mix(0.7).filled())))?,
        };
        if !series.name.is_empty() {
            drawn
                .label(printable(&series.name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(3)));
        }
    }
    if with_legend && panel.series.iter().any(|series| !series.name.is_empty()) {
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::LowerRight)
            .label_font(("sans-serif", 14))
            .background_style(WHITE.mix(0.75))
            .draw()?;
    }
    Ok(())
}

/// The library escapes markup, but XML has no way at all to hold a control character.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
