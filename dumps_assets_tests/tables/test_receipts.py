from dumps_assets import months
from dumps_assets.tables.query import Range
from dumps_assets.tables.receipts import Ledger, Receipt, resume


def test_a_read_is_not_resumed_from_a_damaged_receipt(tmp_path):
    ledger = Ledger(tmp_path, "same", months.now().isoformat(), [Range(None, 5), Range(5, None)]).begin()
    (name, _), unread = ledger.pending()
    ledger.record(name, Receipt({}, []))
    assert resume(tmp_path, "same", wanted=True).pending() == [unread]
    (tmp_path / f"{name}.json").write_text("")
    assert resume(tmp_path, "same", wanted=True) is None
