# Snakemake reads this on every run, and it wins over the profile that --profile names.

# The store says what is finished, so Snakemake needs no records of its own.
rerun-triggers: mtime
drop-metadata: true
ignore-incomplete: true

# freerun has its own lock, which a killed run cannot leave behind.
nolock: true

# The default starts a solver for every decision.
scheduler: greedy
