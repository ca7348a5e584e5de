"""Run by process.py in MediaPipe's own environment: a video's 2D and 3D landmarks, as JSON Lines."""

import json
import sys

import cv2
from mediapipe.python.solutions.pose import Pose

capture = cv2.VideoCapture(sys.argv[1])
with Pose(model_complexity=1) as pose, open(sys.argv[2], "w") as output:
    while (bgr := capture.read()[1]) is not None:
        result = pose.process(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        poses = filter(None, (result.pose_landmarks, result.pose_world_landmarks))
        print(
            json.dumps([[(p.x, p.y, p.z, p.visibility) for p in each.landmark] for each in poses]),
            file=output,
        )
