from dumps_assets import months
from dumps_assets.tables.query import Range
from dumps_assets.tables.receipts import RangeReads, RangeResult


def test_a_read_is_not_resumed_from_a_damaged_receipt_or_another_plan(tmp_path):
    reads = RangeReads(tmp_path, "same")
    reads.begin(months.now().isoformat(), [Range(None, 5), Range(5, None)])
    (name, _), unread = reads.pending()
    reads.record(name, RangeResult({}, []))
    resumed = RangeReads(tmp_path, "same")
    assert resumed.resume(wanted=True) and resumed.pending() == [unread]
    assert not RangeReads(tmp_path, "other").resume(wanted=True)
    (tmp_path / f"{name}.receipt").write_text("")
    assert not RangeReads(tmp_path, "same").resume(wanted=True)
