//! Where players can live: the cities of a file, or made-up towns.

use anyhow::{Context, Result, anyhow, ensure};
use csv::{ByteRecord, ReaderBuilder, Trim};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

/// A geo set, like Redis's, does not reach the poles.
pub(crate) const MAX_LATITUDE: f64 = 85.051_128_78;

#[derive(Debug, PartialEq)]
pub(crate) struct City {
    pub(crate) name: String,
    pub(crate) lon: f64,
    pub(crate) lat: f64,
    pub(crate) population: u32,
}

pub(crate) fn made_up() -> Vec<City> {
    let mut rng = fastrand::Rng::with_seed(1);
    let town = |number: u32| City {
        name: format!("Town {number}"),
        lon: rng.f64() * 360.0 - 180.0,
        lat: rng.f64() * 120.0 - 55.0,
        population: 20_000_000 / (number + 10),
    };
    (1..=1_000).map(town).collect()
}

pub(crate) fn read(path: &Path) -> Result<Vec<City>> {
    parse(&std::fs::read(path)?)
}

fn parse(file: &[u8]) -> Result<Vec<City>> {
    let mut rows = ReaderBuilder::new()
        .delimiter(b'\t')
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(file)
        .into_byte_records()
        .filter(|row| !row.as_ref().is_ok_and(|row| row.as_slice().is_empty()));
    let at = |row: &ByteRecord| format!("line {}", line_of(row, file));

    let header = rows.next().context("the file is empty")??;
    let columns = Columns::find(&header).with_context(|| at(&header))?;
    let mut cities = Vec::new();
    for row in rows {
        let row = row?;
        cities.push(columns.city(&row).with_context(|| at(&row))?);
    }
    ensure!(cities.iter().any(|city| city.population > 0), "it lists no city with any people");
    Ok(cities)
}

/// The reader places a row where the last one ended, which is before any line ends between them.
fn line_of(row: &ByteRecord, file: &[u8]) -> u64 {
    let position = row.position().expect("the reader sets it");
    let gap = file[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
    position.line() + gap.filter(|&&byte| byte == b'\n').count() as u64
}

/// Where the header puts the columns that the game needs.
struct Columns {
    count: usize,
    name: usize,
    lon: usize,
    lat: usize,
    population: usize,
}

impl Columns {
    fn find(header: &ByteRecord) -> Result<Self> {
        let find = |title: &str| {
            let is_it = |&column: &usize| header[column].eq_ignore_ascii_case(title.as_bytes());
            match (0..header.len()).filter(is_it).collect::<Vec<_>>()[..] {
                [column] => Ok(column),
                [] => Err(anyhow!(
                    "no column is named {title}; the file must be UTF-8 and start with a \
                     tab-separated header that has name, longitude, latitude and population"
                )),
                _ => Err(anyhow!("more than one column is named {title}")),
            }
        };
        Ok(Self {
            count: header.len(),
            name: find("name")?,
            lon: find("longitude")?,
            lat: find("latitude")?,
            population: find("population")?,
        })
    }

    fn city(&self, row: &ByteRecord) -> Result<City> {
        let (found, count) = (row.len(), self.count);
        ensure!(found == count, "it has {found} tab-separated columns, but the header has {count}");
        let name = str::from_utf8(&row[self.name]).context("the name is not UTF-8")?;
        ensure!(!name.is_empty(), "the name is empty");
        Ok(City {
            // The name will be printed, and must not steer the terminal.
            name: name.replace(char::is_control, " "),
            lon: number(&row[self.lon], "longitude", "number", -180.0..=180.0)?,
            lat: number(&row[self.lat], "latitude", "number", -MAX_LATITUDE..=MAX_LATITUDE)?,
            population: number(&row[self.population], "population", "whole number", 0..=u32::MAX)?,
        })
    }
}

fn number<T: FromStr + PartialOrd + Display>(
    field: &[u8],
    column: &str,
    kind: &str,
    range: RangeInclusive<T>,
) -> Result<T> {
    let text = String::from_utf8_lossy(field);
    text.parse().ok().filter(|number| range.contains(number)).with_context(|| {
        format!(
            "the {column} {text:?} is not a plain {kind} from {} to {}",
            range.start(),
            range.end()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::{City, parse};

    const HEADER: &str = "id\tname\tcountry\tlongitude\tlatitude\tpopulation";
    const ROW: &str = "1\tZürich\tCH\t8.5\t47.4\t400000";

    fn complaint(file: &str) -> String {
        format!("{:#}", parse(file.as_bytes()).unwrap_err())
    }

    #[test]
    fn the_way_a_file_was_saved_does_not_matter() {
        let zurich = [City { name: "Zürich".into(), lon: 8.5, lat: 47.4, population: 400_000 }];
        for file in [
            format!("{HEADER}\n{ROW}"),
            format!("{HEADER}\r\n{ROW}\r\n"),
            format!("\n{HEADER}\n\n \n\t\t\t\t\t\n{ROW}\n\n"),
            "\u{feff}Name\tLatitude\tLongitude\tPopulation\n\"Zürich\"\t 47.4\t8.5\t400000".into(),
        ] {
            assert_eq!(parse(file.as_bytes()).unwrap(), zurich, "{file:?}");
        }
    }

    #[test]
    fn a_bad_row_is_named_by_line_and_cause() {
        for (bad_row, cause) in [
            (ROW.replace("8.5", "8,5"), "the longitude \"8,5\" is not"),
            (ROW.replace("8.5", "NaN"), "the longitude \"NaN\" is not"),
            (ROW.replace("47.4", "89"), "the latitude \"89\" is not"),
            (ROW.replace("400000", "-1"), "the population \"-1\" is not"),
            (ROW.replace("Zürich", ""), "the name is empty"),
            (ROW.replace("\tCH", ""), "it has 5 tab-separated columns"),
        ] {
            for end in ["\n", "\r\n"] {
                let message = complaint(&[HEADER, ROW, "", "", &bad_row, ROW].join(end));
                assert!(message.starts_with(&format!("line 5: {cause}")), "{message}");
            }
        }
    }

    #[test]
    fn a_file_without_a_header_or_people_is_refused() {
        assert_eq!(complaint("\n"), "the file is empty");
        assert!(complaint(ROW).starts_with("line 1: no column is named name"));
        assert!(complaint(&format!("{HEADER}\tname")).contains("more than one column"));
        assert_eq!(complaint(HEADER), "it lists no city with any people");
    }
}
