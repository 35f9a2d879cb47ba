//! Parses the deadline of `--until`, which must lie in the future.
//!
//! A time of day means its next occurrence on the local clock. A date is local unless it has an
//! offset.

use std::time::Duration;

use jiff::{
    Timestamp, ZonedDateTime,
    civil::{DateTime, Time},
};

/// Reads a moment that is still to come.
pub fn parse(text: &str) -> Result<Timestamp, String> {
    after(&ZonedDateTime::now(), text.trim())
}

/// Zero once it has passed.
pub fn time_left(deadline: Timestamp) -> Duration {
    Timestamp::now().duration_until(deadline).try_into().unwrap_or_default()
}

fn after(now: &ZonedDateTime, text: &str) -> Result<Timestamp, String> {
    let local = |moment: DateTime| now.time_zone().to_timestamp(moment).ok();
    let next = |time: Time| {
        let today = local(now.date().to_datetime(time)).filter(|&today| today > now.timestamp());
        today.or_else(|| local(now.date().tomorrow().ok()?.to_datetime(time)))
    };
    let time = ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, text).ok());
    let deadline = match time {
        Some(time) => next(time),
        None => text.parse().ok().or_else(|| local(text.parse().ok()?)),
    };
    match deadline {
        Some(deadline) if deadline > now.timestamp() => Ok(deadline),
        Some(_) => Err("that time has passed".to_owned()),
        None => Err("expected a time such as 07:00, or one such as 2030-01-31T07:00".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    /// Hours from six in the evening before the clocks go forward.
    fn hours(text: &str) -> Result<f64, String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = jiff::civil::date(2030, 3, 30).at(18, 0, 0, 0).to_zoned_datetime(zone).unwrap();
        Ok(now.timestamp().duration_until(after(&now, text)?).as_secs_f64() / 3600.0)
    }

    #[test]
    fn a_time_of_day_is_the_next_on_the_local_clock() {
        let times = ["19:30", "18:00:36", "07:00", "7:00", "18:00"];
        assert_eq!(times.map(hours), [1.5, 0.01, 12.0, 12.0, 23.0].map(Ok));
    }

    #[test]
    fn a_date_is_local_unless_it_has_an_offset() {
        let dates = ["2030-04-01 07:00", "2030-03-30T20:00Z", "2030-03-30T20:00:00+01:00"];
        assert_eq!(dates.map(hours), [36.0, 3.0, 2.0].map(Ok));
        assert!(hours("2030-03-30T17:59").unwrap_err().contains("passed"));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "7", "25:00", "07:60", "7:00pm", "dawn"] {
            assert!(hours(text).unwrap_err().contains("such as 07:00"), "{text}");
        }
    }
}
