"""MindSpore's names that forebay does not have, each with what to use instead.

The migration page has the same table, and a test holds both to MindSpore.
"""

from dataclasses import dataclass

# The modules or classes, the names that they lack, and what to use.
_TABLE = [
    (
        "forebay",
        "Caltech101Dataset Caltech256Dataset Food101Dataset LFWDataset LSUNDataset OmniglotDataset "
        "Places365Dataset RenderedSST2Dataset SUN397Dataset",
        "ImageFolderDataset on the folders of classes, or GeneratorDataset",
    ),
    ("forebay", "FakeImageDataset", "RandomDataset"),
    (
        "forebay",
        "CityscapesDataset DIV2KDataset EMnistDataset FlickrDataset Flowers102Dataset KITTIDataset "
        "PhotoTourDataset QMnistDataset SBDataset SBUDataset STL10Dataset SVHNDataset SemeionDataset "
        "USPSDataset WIDERFaceDataset CoNLL2000Dataset IMDBDataset IWSLT2016Dataset IWSLT2017Dataset "
        "SQuADDataset UDPOSDataset CMUArcticDataset GTZANDataset LJSpeechDataset LibriTTSDataset "
        "SpeechCommandsDataset TedliumDataset YesNoDataset",
        "GeneratorDataset over a reader of your own",
    ),
    (
        "forebay",
        "AGNewsDataset AmazonReviewDataset DBpediaDataset SST2Dataset SogouNewsDataset YahooAnswersDataset "
        "YelpReviewDataset",
        "CSVDataset",
    ),
    (
        "forebay",
        "EnWik9Dataset Multi30kDataset PennTreebankDataset WikiTextDataset LineReader",
        "TextFileDataset",
    ),
    ("forebay", "OBSMindDataset sync_wait_for_dataset", "MindDataset with s3:// URLs"),
    ("forebay", "audio", "an audio library's functions in map"),
    ("forebay", "dataloader", "GeneratorDataset and batch"),
    ("forebay", "utils", "TextFileDataset for lines, and preview() for pictures"),
    ("forebay", "debug DebugHook", "explain(), profile(), or a callable in map"),
    (
        "forebay",
        "AudioBaseDataset BucketBatchByLengthDataset ConcatDataset DeserializedDataset FilterDataset "
        "MapDataset PaddedBatchDataset ProjectDataset RenameDataset ShuffleDataset SkipDataset SourceDataset "
        "SyncWaitDataset TakeDataset TextBaseDataset TransferDataset UnionBaseDataset VisionBaseDataset "
        "ZipDataset",
        "Dataset as the type, and its methods to add steps",
    ),
    ("forebay", "BuiltinSampler IterSampler", "Sampler, or any iterable of row numbers"),
    (
        "forebay",
        "core BlockReleasePair DummyIterator ExceptionHandler FuncWrapper GetOffloadModel Implementation "
        "SentencePieceModel ToNumpy WorkerTarget",
        "the public names of forebay, forebay.config, forebay.text and forebay.vision",
    ),
    (
        "forebay.vision",
        "DecodeVideo VideoDecoder read_video read_video_timestamps DecodeParams VideoFrameDvpp",
        "a video library in a GeneratorDataset",
    ),
    (
        "forebay.vision forebay.transforms",
        "c_transforms py_transforms py_transforms_util",
        "the classes of forebay.vision and forebay.transforms, with Decode(to_pil=True) for PIL images",
    ),
    ("forebay.vision", "ImageTensorOperation VideoTensorOperation parse_padding", "a plain callable"),
    ("forebay.text", "TextTensorOperation", "a plain callable"),
    (
        "forebay.transforms",
        "CompoundOperation PyTensorOperation TensorOperation clean_unused_executors",
        "a plain callable",
    ),
    ("forebay.config", "set_sending_batches", "take(count)"),
    ("forebay.mindrecord", "config core filereader filewriter mindpage tools", "forebay.mindrecord itself"),
    ("Dataset", "send recv", "shard(), with which each rank reads its own rows"),
    ("Dataset", "disable_sync get_sync_notifiers is_sync", "sync_wait and sync_update"),
    ("Dataset", "source_len", "get_dataset_size(), and take(count) to shorten an epoch"),
    ("Dataset", "input_indexs", "project(columns)"),
    (
        "Dataset",
        "children parent copy_batch_size create_ir_tree iterator_bootstrap parse parse_tree post_parse "
        "pre_parse pre_process prepare_multiprocessing",
        "explain() or serialize to see the steps",
    ),
    ("TupleIterator DictIterator", "serial_conversion_iteration terminate", "next() and stop()"),
    (
        "Sampler",
        "get_indices get_shuffle_mode is_sharded is_shuffled set_offset parse parse_child "
        "parse_child_for_minddataset parse_for_minddataset",
        "its arguments, and the dataset's is_sharded() and is_shuffled()",
    ),
    (
        "Transform",
        "from_json to_json parse parse_transforms decompose reduce release_resource",
        "pickle, or serialize on a dataset",
    ),
    ("PythonTokenizer", "to_json", "pickle"),
    ("DSCallback", "create_runtime_obj", "map(callbacks=...)"),
    (
        "WaitedDSCallback",
        "begin epoch_begin step_begin on_train_begin on_train_end on_train_epoch_begin on_train_epoch_end "
        "on_train_step_begin on_train_step_end on_eval_begin on_eval_end on_eval_epoch_begin "
        "on_eval_epoch_end on_eval_step_begin on_eval_step_end",
        "step_end, epoch_end and end, called from your loop or from a callback of Model.train",
    ),
    ("Schema", "get_num_rows", "num_rows"),
    ("Enum", "to_c_type to_python_type", "the member itself"),
    ("FileWriter", "check_all_worker_status check_worker_status init_append", "commit() and open_for_append"),
    ("TFRecordToMR", "tfrecord_iterator tfrecord_iterator_oldversion", "TFRecordDataset"),
]


def absent_from(owner: str) -> dict[str, str]:
    """The message for each name that a module or a class lacks."""
    prefix = f"{owner}.".removeprefix("forebay.")
    return {
        name: f"forebay does not have MindSpore's {prefix}{name}; use {instead}"
        for owners, names, instead in _TABLE
        if owner in owners.split()
        for name in names.split()
    }


@dataclass(frozen=True)
class _Absent:
    message: str

    def __get__(self, instance: object, owner: type | None = None) -> object:
        raise AttributeError(self.message)


def explain_members(*classes: type) -> None:
    """Has the members that these classes lack raise their message. They stay out of an object's ``dir``.

    A ``__getattr__`` would do the same, but would slow every other attribute down.
    """
    for kind in classes:
        for base in kind.__mro__:
            for name, message in absent_from(base.__name__).items():
                setattr(kind, name, _Absent(message))
        kind.__dir__ = _present  # type: ignore[method-assign, assignment]


def _present(instance: object) -> list[str]:
    bases = type(instance).__mro__
    return [
        name
        for name in object.__dir__(instance)
        if not isinstance(next((vars(base)[name] for base in bases if name in vars(base)), None), _Absent)
    ]
