# The schema is in catalogue.py. docs/data.md has each corpus's credit and terms.

downloads:
  - &homeassistant
    file: &wheel homeassistant-2026.12.4-py3-none-any.whl
    sha256: 6ae7df2b2a90bae19524e4b20333c69bc7823c8c89f63f9a9c76f37e4eaff586
    requirement: homeassistant==2026.12.4
    python_version: 3.14.2
  - &multi30k-train-en
    file: train.en.gz
    sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
  - &multi30k-valid-en
    file: val.en.gz
    sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
  - &multi30k-test-en
    file: test_2016_flickr.en.gz
    sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
  - &multi30k-train-de
    file: train.de.gz
    sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
  - &multi30k-valid-de
    file: val.de.gz
    sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
  - &multi30k-test-de
    file: test_2016_flickr.de.gz
    sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
  - &multi30k-train-fr
    file: train.fr.gz
    sha256: 622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.fr.gz
  - &multi30k-valid-fr
    file: val.fr.gz
    sha256: ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.fr.gz
  - &multi30k-test-fr
    file: test_2016_flickr.fr.gz
    sha256: 6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.fr.gz

corpora:
  homeassistant-en-de:
    source: en
    target: de
    downloads: [*homeassistant]
    layout: {format: homeassistant, wheel: *wheel, locales: [en, de]}

  homeassistant-en-fr:
    source: en
    target: fr
    downloads: [*homeassistant]
    layout: {format: homeassistant, wheel: *wheel, locales: [en, fr]}

  homeassistant-zh-en:
    source: zh
    target: en
    downloads: [*homeassistant]
    layout: {format: homeassistant, wheel: *wheel, locales: [zh-Hans, en]}

  multi30k-en-de:
    source: en
    target: de
    downloads:
      - *multi30k-train-en
      - *multi30k-train-de
      - *multi30k-valid-en
      - *multi30k-valid-de
      - *multi30k-test-en
      - *multi30k-test-de
    layout:
      format: aligned
      splits:
        train: [train.en.gz, train.de.gz]
        valid: [val.en.gz, val.de.gz]
        test: [test_2016_flickr.en.gz, test_2016_flickr.de.gz]

  multi30k-en-fr:
    source: en
    target: fr
    downloads:
      - *multi30k-train-en
      - *multi30k-train-fr
      - *multi30k-valid-en
      - *multi30k-valid-fr
      - *multi30k-test-en
      - *multi30k-test-fr
    layout:
      format: aligned
      splits:
        train: [train.en.gz, train.fr.gz]
        valid: [val.en.gz, val.fr.gz]
        test: [test_2016_flickr.en.gz, test_2016_flickr.fr.gz]
