"""The released names of campaign_folder.py."""

from ucbench.lab.campaign_folder import CampaignFolder, Plan

Notebook = CampaignFolder

__all__ = ["Notebook", "Plan"]
