"""The tracker's thresholds. docs/architecture.md lists them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingConfig:
    """When the detector runs, and when a pose starts, continues or ends a track.

    detection_interval_s:   the time between searches.
    entry_interval_s:       the same while nobody is tracked and something moves.
    max_skip_count:         searches skipped in a row while all tracks are confirmed and nothing else moves.
    confirmation_score:     a detection confirms a track if its score times their IoU is above this.
    confirmation_timeout_s: a track ends after this long without confirmation.
    min_detection_score:    a detection needs this to get a pose.
    high_detection_score:   below this, it must also lie outside other people and recently rejected boxes.
    static_detection_score: below this, something must have moved or been tracked in its box within
                            `activity_timeout_s`, except for `startup_s` after the first search.
    max_new_iou:            a detection that overlaps a track more than this is that track.
    rejection_timeout_s:    how long a rejected box suppresses detections with more than `rejection_iou`.
    min_new_quality:        the least `quality * (detection_score_offset + detection score)` of a new track.
    min_tracked_quality:    a track ends when its pose's quality falls below this. A detection at a track that
                            ended within `reacquisition_s`, with more than `reacquisition_iou`, needs no more.
    crop_confidence:        the next crop encloses the joints above this; hidden legs may be someone else's.
    max_step_s:             the longest time that a velocity is extrapolated for.
    strips_after_motion:    the searches that look for small people after the background changed.
    """

    detection_interval_s: float = 0.24
    entry_interval_s: float = 0.09
    max_skip_count: int = 3
    confirmation_score: float = 0.12
    confirmation_timeout_s: float = 1.1
    min_detection_score: float = 0.22
    high_detection_score: float = 0.45
    static_detection_score: float = 0.6
    activity_timeout_s: float = 30.0
    startup_s: float = 1.0
    max_new_iou: float = 0.5
    rejection_timeout_s: float = 1.1
    rejection_iou: float = 0.6
    min_new_quality: float = 0.35
    detection_score_offset: float = 0.3
    min_tracked_quality: float = 0.15
    reacquisition_s: float = 0.5
    reacquisition_iou: float = 0.3
    crop_confidence: float = 0.2
    max_step_s: float = 0.3
    strips_after_motion: int = 8
    max_person_count: int = 128


@dataclass(frozen=True)
class PoseNmsConfig:
    """When two poses are one person.

    joint_distance_m: most of their confident joints are closer than this.
    wrist_distance_m: or one lies in the other's box and shares a wrist of more than `wrist_confidence`.
    quality_ratio:    or one has less than this of the other's quality, and is in its box or has `iou`.
    tracked_bonus:    the factor by which an existing track is preferred.
    """

    joint_distance_m: float = 0.16
    wrist_distance_m: float = 0.05
    wrist_confidence: float = 0.4
    quality_ratio: float = 0.6
    iou: float = 0.25
    tracked_bonus: float = 1.2


@dataclass(frozen=True)
class AssociationConfig:
    """The cost of matching a pose to a track. Pairs of (at once, added per second unseen) loosen with time.

    lost_track_timeout_s: how long an unmatched track keeps its identity.
    distance_tolerance:   the distance from the predicted center, in box sizes, that costs 1.
    size_weight:          per unit of the log of the size ratio.
    appearance_weight:    per unit of color distance.
    absence_weight:       per second unseen.
    time_constant_s:      of the running means of velocity and color.
    occlusion_iou:        colors are not updated while a person overlaps another by more than this.
    """

    lost_track_timeout_s: float = 3.0
    max_cost: float = 1.0
    distance_tolerance: tuple[float, float] = (0.6, 0.6)
    size_weight: float = 0.5
    appearance_weight: tuple[float, float] = (0.6, 1.4)
    absence_weight: float = 0.1
    time_constant_s: float = 0.5
    occlusion_iou: float = 0.15


@dataclass(frozen=True)
class PropagationConfig:
    """When a pose reaches the next frame without inference. Distances are in `uv`, where a crop's side is 2.

    static_tolerance: a pose is kept while no cell of its crop changes by this many of the crop's standard
                      deviations, for up to `max_static_s`.
    max_flow_step_s:  optical flow is used only between frames that are closer than this.
    max_flow:         a visible joint that moves further needs inference.
    max_flow_error:   so does one that the backward flow does not return to within this of its start.
    """

    static_tolerance: float = 0.35
    max_static_s: float = 0.25
    max_flow_step_s: float = 0.09
    max_flow: float = 0.15
    max_flow_error: float = 0.03
