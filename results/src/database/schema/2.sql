-- A hash of the sources and commands of a tuning file; 0 for the built-in generator.
ALTER TABLE claims ADD COLUMN sources_hash INTEGER NOT NULL DEFAULT 0;
ALTER TABLE winners ADD COLUMN sources_hash INTEGER NOT NULL DEFAULT 0;

-- From this version on, a case of a tuning file has an empty isa and cache, and 0 threads.
