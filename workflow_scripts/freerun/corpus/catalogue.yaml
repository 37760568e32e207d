# The schema is in catalogue.py. docs/corpora.md has each corpus's credit and terms.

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
  - &europarl
    file: training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
    url: http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
  - &commoncrawl
    file: training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
    url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
  - &news-commentary-9
    file: training-parallel-nc-v9.tgz
    sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
    url: http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
  - &un-2000
    file: training-parallel-un.tgz
    sha256: 29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47
    url: http://www.statmt.org/wmt13/training-parallel-un.tgz
  - &giga
    file: training-giga-fren.tar
    sha256: 3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a
    url: http://www.statmt.org/wmt10/training-giga-fren.tar
  - &wmt-dev
    file: dev.tgz
    sha256: 7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7
    url: http://data.statmt.org/wmt19/translation-task/dev.tgz
  - &wmt19-test
    file: test.tgz
    sha1: ce02a36fb2cd41abfa19d36eb8c8d50241ed3346
    url: https://data.statmt.org/wmt19/translation-task/test.tgz
  - &news-commentary-14
    file: news-commentary-v14.en-zh.tsv.gz
    sha256: fc9cc3f28ad62872d8eece1dffb1148f972baf6621bc87ba049a3ae0aab4025b
    url: http://data.statmt.org/news-commentary/v14/training/news-commentary-v14.en-zh.tsv.gz
  - &wikititles
    file: wikititles-v1.zh-en.tsv.gz
    sha256: 78a8d371c0c1de14786bcbaaa08049d7f77ed58ecef3bc95a305ad17944f1fcb
    url: http://data.statmt.org/wikititles/v1/wikititles-v1.zh-en.tsv.gz
  - &un-1
    file: UNv1.0.en-zh.tar.gz
    sha256: 6f9c6401d5f0a49b20661324570d99fb86822d82f974748a361e19b9b886dd49
    url: https://storage.googleapis.com/tfds-data/downloads/uncorpus/UNv1.0.en-zh.tar.gz
  - &casia2015
    file: casia2015.zip
    sha256: c939f1528f96c419e9bbffb9caad869616a969e7704ffac896e245a02aff59a9
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/casia2015.zip
  - &casict2011
    file: casict2011.zip
    sha256: 606adc0ccc5d8fc7c47f8589991286616342a1a379a571ce3038918731ae0182
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/casict2011.zip
  - &casict2015
    file: casict2015.zip
    sha256: eef8e25b297c1aff12ab24719247d3588e756d7a4e2c30d4d34fcb4d05ab1050
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/casict2015.zip
  - &datum2015
    file: datum2015.zip
    sha256: 654afce6731485c40ce856514ab80cd2bfd836126bcaf48cdb911ebc32b021a4
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/datum2015.zip
  - &datum2017
    file: datum2017.zip
    sha256: 737455c139596f4abf3b1da73bc38932b3ef9534549328eff47d867e29950ed2
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/datum2017.zip
  - &neu2017
    file: neu2017.zip
    sha256: 5c5ea9ac5cbc43c974bd53796a3a29829800865b6398b52cda0a3854cb0d2e03
    url: https://huggingface.co/datasets/wmt/wmt18/resolve/main/cwmt-wmt/neu2017.zip
  - &mafand-en-ibo-train
    file: train.json
    sha256: cdf15fc769975b856da9a36fc42b05504d76c8466765b7e22ab2f94c28f2878f
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/en-ibo/train.json
  - &mafand-en-ibo-dev
    file: dev.json
    sha256: 829cf64df11b34431fdb1090a256afa92ff64987c463cc1ef36473576032af03
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/en-ibo/dev.json
  - &mafand-en-ibo-test
    file: test.json
    sha256: ea2fb956d138bf9f5ff36bdd7c737a50efe53c905d72a66458b950ebaeafb994
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/en-ibo/test.json
  - &mafand-fr-bbj-train
    file: train.json
    sha256: 5f5d52a1fb9595fb28e806e4d540a2445dae7ad4b8ae39573caaaf9eb146ecc8
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-bbj/train.json
  - &mafand-fr-bbj-dev
    file: dev.json
    sha256: 7ad65f0b71d5ccdc2a457790075930ab57b85c55e6ad0f70b83aaeb9de67a98b
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-bbj/dev.json
  - &mafand-fr-bbj-test
    file: test.json
    sha256: db43fb00c0a3a963c25972872ff3a702bb7066e31d2eb8f4145ca311568575c5
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-bbj/test.json
  - &mafand-fr-ewe-train
    file: train.json
    sha256: 673ec1fc4a0d42e622f14170736a6b81274665e4e5a5e163d055381a142460da
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-ewe/train.json
  - &mafand-fr-ewe-dev
    file: dev.json
    sha256: 8d76a2596a93d803cdc60d5dfe94c0d2cf4a590979536060bcbcfaa89a6cd239
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-ewe/dev.json
  - &mafand-fr-ewe-test
    file: test.json
    sha256: 4255cd9801f84549f0d09b89e8fd6639832f18dfb65a3242c756179762fc0dc3
    url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/d441f8b063d63e95eafb72e84317359e27abf95e/data/json_files/fr-ewe/test.json
  - &cnn
    file: cnn_stories.tgz
    sha256: e8fbc0027e54e0a916abd9c969eb35f708ed1467d7ef4e3b17a56739d65cb200
    url: https://huggingface.co/datasets/cnn_dailymail/resolve/11343c3752184397d56efc19a8a7cceb68089318/data/cnn_stories.tgz
  - &dailymail
    file: dailymail_stories.tgz
    sha256: ad69010002210b7c406718248ee66e65868b9f6820f163aa966369878d14147e
    url: https://huggingface.co/datasets/cnn_dailymail/resolve/11343c3752184397d56efc19a8a7cceb68089318/data/dailymail_stories.tgz
  - &cnndm-train
    file: all_train.txt
    sha256: a5cee49f3a6c862c26ce29308236d2a99625ab6c86a43be22d5206b2790d8029
    url: https://raw.githubusercontent.com/abisee/cnn-dailymail/b15ad0a2db0d407a84b8ca9b5731e1f1c4bd24b9/url_lists/all_train.txt
  - &cnndm-valid
    file: all_val.txt
    sha256: 81887e982b045083409c6ee838aede8ff4b97291605bcfb21bffc456a16991db
    url: https://raw.githubusercontent.com/abisee/cnn-dailymail/b15ad0a2db0d407a84b8ca9b5731e1f1c4bd24b9/url_lists/all_val.txt
  - &cnndm-test
    file: all_test.txt
    sha256: c4f5efb5ec2126430a5c156efbd13d0e9c4cb490169e552c38b4a51981a009bd
    url: https://raw.githubusercontent.com/abisee/cnn-dailymail/b15ad0a2db0d407a84b8ca9b5731e1f1c4bd24b9/url_lists/all_test.txt
  - &gigaword
    file: ggw_data.zip
    sha256: bc0c4a2e1aa19cf2123688b87bc2d778c0d8fc24a4090e3c10a27c5faa1b898b
    url: https://drive.usercontent.google.com/download?id=1USoQ8lJgN8kAWnUnRrupMGrPMLlDVqlV&export=download&confirm=t
    advice: >-
      Google Drive often refuses programs. Try a browser:
      https://drive.google.com/open?id=1USoQ8lJgN8kAWnUnRrupMGrPMLlDVqlV (578 MB).
      Another copy of Gigaword can be given as your own files; see docs/corpora.md.
  - &gigaword-sample
    file: sample_data.zip
    sha256: 5b1f8d94b51aa0b5e30dffa4808e469662441e6aeaec593a2d1ebf741dd7bd20
    url: https://raw.githubusercontent.com/dongjun-Lee/text-summarization-tensorflow/623787687c4ef2ad4591c7daa52b18d95b87f62a/sample_data.zip
  - &gigaword-valid-articles
    file: valid.article.filter.4K.txt
    sha256: 1f31f7cab253831877854f18c5b2187f8c3c8fc87a3d170535b73ada13598d84
    url: https://raw.githubusercontent.com/cbaziotis/seq3/2c480f382e5602b1e7d11403405d128c7e0b9607/datasets/gigaword/dev/valid.article.filter.4K.txt
  - &gigaword-valid-titles
    file: valid.title.filter.4K.txt
    sha256: 235b56bf1dbfccb457098433b585769384fca6fd5870c85bd85648eba70c82fd
    url: https://raw.githubusercontent.com/cbaziotis/seq3/2c480f382e5602b1e7d11403405d128c7e0b9607/datasets/gigaword/dev/valid.title.filter.4K.txt
  - &gigaword-test-articles
    file: input.txt
    sha256: 578b33eaffe7bf9cab2d84d6f1399fd6f38c1778d194a9877ba66c15232b183c
    url: https://raw.githubusercontent.com/cbaziotis/seq3/2c480f382e5602b1e7d11403405d128c7e0b9607/datasets/gigaword/test_1951/input.txt
  - &gigaword-test-titles
    file: task1_ref0.txt
    sha256: 15561a71977ee7bd5de4f8f405ea4adcc2f41220b2d9f9db7f71c23c27f8b9d7
    url: https://raw.githubusercontent.com/cbaziotis/seq3/2c480f382e5602b1e7d11403405d128c7e0b9607/datasets/gigaword/test_1951/task1_ref0.txt
  - &scitldr-train
    file: train.jsonl
    sha256: b222771d387be585cfdf5ae957b36757138415a352e0a3e3b23f73f87c3b1119
    url: https://raw.githubusercontent.com/allenai/scitldr/5ccad9c00a60ad75c9e04abf7f27d0f53f983b20/SciTLDR-Data/SciTLDR-A/train.jsonl
  - &scitldr-valid
    file: dev.jsonl
    sha256: 3191fa98ccc09521332b7a1cd63b1930be4e8df125a235ccd31e40329709525e
    url: https://raw.githubusercontent.com/allenai/scitldr/5ccad9c00a60ad75c9e04abf7f27d0f53f983b20/SciTLDR-Data/SciTLDR-A/dev.jsonl
  - &scitldr-test
    file: test.jsonl
    sha256: fb42dd6cd4f4a1928ae8a01a189456fbfe994a07e938bd49f68653933f6503c9
    url: https://raw.githubusercontent.com/allenai/scitldr/5ccad9c00a60ad75c9e04abf7f27d0f53f983b20/SciTLDR-Data/SciTLDR-A/test.jsonl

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
      format: files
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
      format: files
      splits:
        train: [train.en.gz, train.fr.gz]
        valid: [val.en.gz, val.fr.gz]
        test: [test_2016_flickr.en.gz, test_2016_flickr.fr.gz]

  mafand-en-ibo:
    source: en
    target: ibo
    downloads: [*mafand-en-ibo-train, *mafand-en-ibo-dev, *mafand-en-ibo-test]
    layout: &mafand {format: files, splits: {train: train.json, valid: dev.json, test: test.json}}

  mafand-fr-bbj:
    source: fr
    target: bbj
    downloads: [*mafand-fr-bbj-train, *mafand-fr-bbj-dev, *mafand-fr-bbj-test]
    layout: *mafand

  mafand-fr-ewe:
    source: fr
    target: ewe
    downloads: [*mafand-fr-ewe-train, *mafand-fr-ewe-dev, *mafand-fr-ewe-test]
    layout: *mafand

  wmt14-en-de:
    source: en
    target: de
    downloads: [*europarl, *commoncrawl, *news-commentary-9, *wmt-dev]
    layout:
      format: files
      splits:
        train:
          - - training-parallel-europarl-v7.tgz::training/europarl-v7.de-en.en
            - training-parallel-europarl-v7.tgz::training/europarl-v7.de-en.de
          - - training-parallel-commoncrawl.tgz::commoncrawl.de-en.en
            - training-parallel-commoncrawl.tgz::commoncrawl.de-en.de
          - - training-parallel-nc-v9.tgz::training/news-commentary-v9.de-en.en
            - training-parallel-nc-v9.tgz::training/news-commentary-v9.de-en.de
        valid:
          - dev.tgz::dev/newstest2013.en
          - dev.tgz::dev/newstest2013.de
        test:  # the full 3,003 segments, which serve both directions
          - dev.tgz::dev/newstest2014-deen-ref.en.sgm
          - dev.tgz::dev/newstest2014-deen-src.de.sgm

  wmt14-en-fr:
    source: en
    target: fr
    downloads: [*europarl, *commoncrawl, *news-commentary-9, *un-2000, *giga, *wmt-dev]
    layout:
      format: files
      splits:
        train:
          - - training-parallel-europarl-v7.tgz::training/europarl-v7.fr-en.en
            - training-parallel-europarl-v7.tgz::training/europarl-v7.fr-en.fr
          - - training-parallel-commoncrawl.tgz::commoncrawl.fr-en.en
            - training-parallel-commoncrawl.tgz::commoncrawl.fr-en.fr
          - - training-parallel-nc-v9.tgz::training/news-commentary-v9.fr-en.en
            - training-parallel-nc-v9.tgz::training/news-commentary-v9.fr-en.fr
          - - training-parallel-un.tgz::un/undoc.2000.fr-en.en
            - training-parallel-un.tgz::un/undoc.2000.fr-en.fr
          - - training-giga-fren.tar::giga-fren.release2.fixed.en.gz
            - training-giga-fren.tar::giga-fren.release2.fixed.fr.gz
        valid:
          - dev.tgz::dev/newstest2013.en
          - dev.tgz::dev/newstest2013.fr
        test:  # the full 3,003 segments, which serve both directions
          - dev.tgz::dev/newstest2014-fren-ref.en.sgm
          - dev.tgz::dev/newstest2014-fren-src.fr.sgm

  wmt19-zh-en:
    source: zh
    target: en
    vocabulary: separate
    downloads:
      - *news-commentary-14
      - *wikititles
      - *un-1
      - *casia2015
      - *casict2011
      - *casict2015
      - *datum2015
      - *datum2017
      - *neu2017
      - *wmt-dev
      - *wmt19-test
    layout:
      format: files
      splits:
        train:
          - files: news-commentary-v14.en-zh.tsv.gz
            columns: [2, 1]
            <<: &plain {header: false, quoting: false, delimiter: "\t", skip_bad_rows: true}
          - files: wikititles-v1.zh-en.tsv.gz
            columns: [1, 2]
            <<: *plain
          - - UNv1.0.en-zh.tar.gz::en-zh/UNv1.0.en-zh.zh
            - UNv1.0.en-zh.tar.gz::en-zh/UNv1.0.en-zh.en
          - - casia2015.zip::casia2015/*_c[hn].txt
            - casia2015.zip::casia2015/*_en.txt
          - - casict2011.zip::casict2011/*_c[hn].txt
            - casict2011.zip::casict2011/*_en.txt
          - - casict2015.zip::casict2015/*_c[hn].txt
            - casict2015.zip::casict2015/*_en.txt
          - - datum2015.zip::datum2015/*_c[hn].txt
            - datum2015.zip::datum2015/*_en.txt
          - - datum2017.zip::datum2017/*_c[hn].txt
            - datum2017.zip::datum2017/*_en.txt
          - - neu2017.zip::neu2017/*_c[hn].txt
            - neu2017.zip::neu2017/*_en.txt
        valid:
          - dev.tgz::dev/newstest2018-zhen-src.zh.sgm
          - dev.tgz::dev/newstest2018-zhen-ref.en.sgm
        test:
          - test.tgz::sgm/newstest2019-zhen-src.zh.sgm
          - test.tgz::sgm/newstest2019-zhen-ref.en.sgm

  cnndm:
    <<: &english-summaries {task: summarization, source: en, target: en}
    downloads: [*cnn, *dailymail, *cnndm-train, *cnndm-valid, *cnndm-test]
    layout:
      format: stories
      archives: [cnn_stories.tgz, dailymail_stories.tgz]
      urls: {train: all_train.txt, valid: all_val.txt, test: all_test.txt}

  gigaword:
    <<: *english-summaries
    downloads: [*gigaword]
    layout:
      format: files
      splits:
        train:
          files: [ggw_data.zip::org_data/train.src.txt, ggw_data.zip::org_data/train.tgt.txt]
          replace: &rare-words {<unk>: UNK}  # as the test set spells it
        valid:
          files: [ggw_data.zip::org_data/dev.src.txt, ggw_data.zip::org_data/dev.tgt.txt]
          replace: *rare-words
        test:
          files: [ggw_data.zip::org_data/test.src.txt, ggw_data.zip::org_data/test.tgt.txt]
          replace: *rare-words

  gigaword-sample:
    <<: *english-summaries
    downloads:
      - *gigaword-sample
      - *gigaword-valid-articles
      - *gigaword-valid-titles
      - *gigaword-test-articles
      - *gigaword-test-titles
    layout:
      format: files
      splits:
        train:
          files:
            - sample_data.zip::sumdata/train/train.article.txt
            - sample_data.zip::sumdata/train/train.title.txt
          replace: *rare-words
        valid:
          files: [valid.article.filter.4K.txt, valid.title.filter.4K.txt]
          replace: *rare-words
        test: [input.txt, task1_ref0.txt]

  scitldr:
    <<: *english-summaries
    downloads: [*scitldr-train, *scitldr-valid, *scitldr-test]
    layout: {format: files, splits: {train: train.jsonl, valid: dev.jsonl, test: test.jsonl}}
