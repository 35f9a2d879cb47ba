-- A hash of the sources and commands of a tuning file; 0 for the built-in generator.
ALTER TABLE claims ADD COLUMN sources_hash INTEGER NOT NULL DEFAULT 0;
ALTER TABLE winners ADD COLUMN sources_hash INTEGER NOT NULL DEFAULT 0;

-- The 95% interval of the ratio, and the ratio with operands that start 16 bytes past a page.
ALTER TABLE claims ADD COLUMN ratio_low REAL;
ALTER TABLE claims ADD COLUMN ratio_high REAL;
ALTER TABLE claims ADD COLUMN misaligned_ratio REAL;
ALTER TABLE winners ADD COLUMN ratio_low REAL;
ALTER TABLE winners ADD COLUMN ratio_high REAL;
ALTER TABLE winners ADD COLUMN misaligned_ratio REAL;

-- For a range of sizes, a JSON array with the timing of each bucket.
ALTER TABLE claims ADD COLUMN buckets TEXT NOT NULL DEFAULT '[]';
ALTER TABLE winners ADD COLUMN buckets TEXT NOT NULL DEFAULT '[]';

-- From this version on, a case of a tuning file has an empty isa and cache, and 0 threads.
