import pytest
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException
from torch.testing import assert_close

from rank_work import compare_gradients, train_with_fault
from ranked import on_ranks
from toys import log_of, toy_task, weights_of


def test_two_ranks_give_one_ranks_gradient(toy_corpus):
    on_ranks(2, compare_gradients, toy_corpus)


def test_two_ranks_stay_equal_and_resume_after_a_signal_or_a_death(toy_corpus, tmp_path, capfd):
    options = {"method": "mixer", "schedule": "plateau", "patience": 1, "validate_every": 2}
    whole, broken = (toy_task(toy_corpus, tmp_path / name, **options) for name in "ab")
    on_ranks(2, train_with_fault, whole, None, None)
    with pytest.raises(ProcessRaisedException, match="resumes after 5 steps"):
        on_ranks(2, train_with_fault, broken, 4, "SIGUSR1")
    with pytest.raises((ProcessExitedException, ProcessRaisedException)):
        on_ranks(2, train_with_fault, broken, 7, "SIGKILL")
    on_ranks(2, train_with_fault, broken, None, None)
    assert_close(weights_of(broken), weights_of(whole), atol=0, rtol=0)
    assert log_of(broken) == log_of(whole)
    assert capfd.readouterr().out.count("Resuming after 5 steps") == 2  # once at each start
