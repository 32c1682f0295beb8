//! Writes a table in the form that `python/column_file.py` describes.

/// How a column's values are stored. Times count microseconds, and dates count days.
#[derive(Debug, Clone, PartialEq)]
pub enum Storage {
    Boolean,
    Int32,
    Int64,
    Double,
    Date,
    /// With its zone, or an empty one for none.
    Datetime(String),
    Duration,
    Time,
    /// A value is the position of its text.
    Texts(Vec<String>),
    Factor {
        levels: Vec<String>,
        is_ordered: bool,
    },
}

pub struct Column {
    pub name: String,
    pub storage: Storage,
    pub values: Vec<Option<f64>>,
}

pub fn encode(num_rows: usize, columns: &[Column]) -> Vec<u8> {
    let mut file = Vec::new();
    file.extend((num_rows as i32).to_le_bytes());
    file.extend((columns.len() as i32).to_le_bytes());
    columns.iter().for_each(|column| column.write(&mut file));
    file
}

impl Column {
    fn write(&self, file: &mut Vec<u8>) {
        use Storage::*;
        let (type_name, detail) = match &self.storage {
            Boolean => ("boolean", ""),
            Int32 => ("int32", ""),
            Int64 => ("int64", ""),
            Double => ("double", ""),
            Date => ("date", ""),
            Datetime(zone) => ("datetime", zone.as_str()),
            Duration => ("duration", ""),
            Time => ("time", ""),
            Texts(_) => ("string", ""),
            Factor { is_ordered, .. } => ("factor", if *is_ordered { "ordered" } else { "" }),
        };
        write_texts(&[&self.name, type_name, detail, "us"], file);
        file.extend(self.values.iter().map(|value| u8::from(value.is_none())));
        if let Factor { levels, .. } = &self.storage {
            write_texts(&Vec::from_iter(levels.iter().map(String::as_str)), file);
        }
        let values = self.values.iter().map(|value| value.unwrap_or(0.0));
        match &self.storage {
            Boolean => file.extend(values.map(|it| it as u8)),
            Double => file.extend(values.flat_map(f64::to_le_bytes)),
            Int32 | Date | Factor { .. } => {
                file.extend(values.flat_map(|it| (it as i32).to_le_bytes()));
            }
            Int64 | Datetime(_) | Duration | Time => {
                file.extend(values.flat_map(|it| (it as i64).to_le_bytes()));
            }
            Texts(texts) => {
                let text = |at: f64| texts.get(at as usize).map_or("", String::as_str);
                write_texts(&Vec::from_iter(values.map(text)), file);
            }
        }
    }
}

fn write_texts(texts: &[&str], file: &mut Vec<u8>) {
    let ended = texts.iter().flat_map(|text| text.bytes().filter(|byte| *byte != 0).chain([0]));
    let bytes = Vec::from_iter(ended);
    file.extend((texts.len() as i32).to_le_bytes());
    file.extend((bytes.len() as f64).to_le_bytes());
    file.extend(bytes);
}
